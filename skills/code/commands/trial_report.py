"""Prints the progress and the report of an evaluation of the agent."""

import time
from collections.abc import Callable, Iterator
from threading import Event, Lock, Thread
from typing import Self

from stretto.commands import dollars, duration, say, write, write_table
from stretto.skills.code.commands.options import answer
from stretto.skills.code.trials.results import Contrast, TrialAttempt, TrialReport
from stretto.skills.code.trials.tasks import Task
from stretto.skills.code.trials.trial import Trial
from stretto.skills.code.wording import counted, listed, one_line

#: Seconds of silence after which it says that it is still at work.
_SILENCE = 30
_ROWS: dict[str, tuple[str, Callable[[float], str]]] = {
    "plans": ("Plans", "{:.1f}".format),
    "tool_calls": ("Tool calls", "{:.1f}".format),
    "reflections": ("Reflections", "{:.1f}".format),
    "context_tokens": ("Context tokens", "{:,.0f}".format),
    "context_share": ("Share of its budget", "{:.0%}".format),
    "context_recall": ("Solution's files in it", "{:.0%}".format),
    "tokens": ("Model tokens", "{:,.0f}".format),
    "usd": ("Cost", lambda usd: _dollars(usd)),
    "seconds": ("Time", duration),
}


class TrialProgress:
    """Says on standard error how far a trial is."""

    def __init__(self, trial: Trial, *, checking: bool) -> None:
        self._trial, self._checking = trial, checking
        self._each = 1 if checking else len(trial.variants) * trial.repeats
        self._total, self._done = len(trial.tasks) * self._each, 0
        self._began = self._said = time.monotonic()
        self._lock, self._over = Lock(), Event()

    def __enter__(self) -> Self:
        tasks = counted(len(self._trial.tasks), "task")
        runs = counted(self._total, "run")
        say(f"Checking {tasks}." if self._checking else f"Trying {tasks}, in {runs}.")
        Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()

    def tell(self, task: Task, news: TrialAttempt | str | None) -> None:
        if isinstance(news, TrialAttempt):
            measures, reason = news.measures, one_line(news.reason, 200)
            facts = [duration(measures["seconds"])]
            facts += [dollars(measures["usd"])] * bool(measures["usd"])
            facts += [news.variant] * (len(self._trial.variants) > 1)
            line = f"{news.status:8}  {task.id} ({', '.join(facts)})  {reason}"
        else:
            line = f"skipped   {task.id}  {news}" if news else f"ok        {task.id}"
        with self._lock:
            self._done += 1 if isinstance(news, TrialAttempt) else self._each
            self._said = time.monotonic()
            say(f"[{self._done}/{self._total}] {line}".rstrip())

    def _tick(self) -> None:
        while not self._over.wait(1):
            if (now := time.monotonic()) - self._said >= _SILENCE:
                self._said = now
                say(f"[{self._done}/{self._total}] at work, after {duration(now - self._began)}")


def write_check(trial: Trial, as_json: bool) -> None:
    usable = [task.id for task in trial.tasks if task.id not in trial.skipped]
    line = f"{len(usable):,} of {counted(len(trial.tasks), 'task')} can be run here."
    answer({"usable": usable, "skipped": trial.skipped}, as_json, line)


def write_report(report: TrialReport) -> None:
    if not (variants := report.variants):
        return
    rows = [
        ("", *(one.name for one in variants)),
        ("Resolved", *(f"{one.resolved:,} of {one.attempts:,}" for one in variants)),
        ("Resolve rate", *(f"{one.resolve_rate:.1%}" for one in variants)),
        ("Its 95% interval", *("{:.0%} to {:.0%}".format(*one.interval) for one in variants)),
    ]
    for name, (title, written) in _ROWS.items():
        if any(name in one.means for one in variants):
            cells = (written(one.means[name]) if name in one.means else "-" for one in variants)
            rows.append((title, *cells))
    write_table([*rows, ("Cost in all", *(_dollars(one.total_usd) for one in variants))])
    write("")
    write("\n".join(_remarks(report)))


def _remarks(report: TrialReport) -> Iterator[str]:
    skipped = f", and {len(report.skipped):,} skipped" if report.skipped else ""
    yield f"{counted(report.tasks, 'task')} with {report.model}{skipped}. Counts are means per run."
    for one in report.variants:
        if one.against_default:
            yield f"{one.name} against the default: {_contrast(one.against_default)}"
        if one.against_baseline:
            yield f"{one.name} against the baseline: {_contrast(one.against_baseline)}"
    yield from (f"REGRESSION  {one}" for one in report.regressions)


def _contrast(contrast: Contrast) -> str:
    if not (contrast.gained or contrast.lost):
        return f"the same on {counted(contrast.tasks, 'task')}."
    sides = {"gained": contrast.gained, "lost": contrast.lost}
    moves = (f"{verb} {listed(ids)}" for verb, ids in sides.items() if ids)
    points = f"{100 * contrast.change:+.1f} points (p = {contrast.chance:.2g})"
    return f"{points} on {counted(contrast.tasks, 'task')}; {'; '.join(moves)}."


def _dollars(usd: float) -> str:
    return dollars(round(usd, 6))
