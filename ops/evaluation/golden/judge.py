"""Sees a case's run through, and says how it differs from what was expected."""

import json
import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any
from unicodedata import normalize

from stretto.compose.expressions.conversion import as_text
from stretto.compose.hints import shorten
from stretto.engine.client.run import Run
from stretto.engine.client.views import Usage
from stretto.engine.errors import InvalidAnswer, RunCancelled, RunFailed, SignalRefused
from stretto.ops.evaluation.golden.cases import ANY, GoldenCase

_LOOK_EVERY = 0.2
#: How many characters are shown on each side of the first one that differs.
_LEAD = 40


@dataclass(frozen=True, slots=True)
class Verdict:
    name: str
    run: str
    passed: bool
    problems: list[str]
    output: Any
    path: list[str]
    usage: Usage


class _Stuck(Exception):
    """The run will not end by itself."""


def judge(name: str, case: GoldenCase, run: Run, timeout: float) -> Verdict:
    problems: list[str] = []
    output = None
    try:
        _send_signals(case, run)
        output = _answer_until_end(case, run, timeout)
        problems += _of_output(case, output)
    except RunFailed as failure:
        problems += [] if failure.kind == case.error else [f"It failed: {failure}"]
    except (_Stuck, InvalidAnswer, SignalRefused, RunCancelled) as error:
        run.cancel()
        problems.append(str(error))
    called, usage = _called(run), run.info().usage
    path = list(called.values())
    # A function's steps may overlap, and then their order is a matter of timing.
    compared = sorted if any(map(_is_awaited, called)) else list
    if case.path is not None and compared(path) != compared(case.path):
        problems.append(f"It called [{', '.join(path)}], not [{', '.join(case.path)}].")
    for unit, most in case.cost.items():
        if (used := asdict(usage)[unit]) > most:
            problems.append(f"It used {used:g} {unit}, more than {most:g}.")
    return Verdict(name, run.id, not problems, problems, output, path, usage)


def _send_signals(case: GoldenCase, run: Run) -> None:
    for name, sent in case.signals.items():
        for value in sent if isinstance(sent, list) else [sent]:
            run.signal(name, value)


def _answer_until_end(case: GoldenCase, run: Run, timeout: float) -> Any:
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with suppress(TimeoutError):
            return run.result(_LOOK_EVERY)
        for question in run.questions():
            names = [name for name in (question.step, question.id) if name in case.answers]
            if not names:
                raise _Stuck(f"It asks {question.text!r}, and `answers` has no '{question.id}'.")
            run.answer(case.answers[names[0]], question)
        if name := _missing_signal(run, deadline - time.monotonic()):
            raise _Stuck(f"It waits for the signal '{name}', and `signals` has no more of those.")
    raise _Stuck(f"It did not end within {timeout:g} s.")


def _missing_signal(run: Run, seconds: float) -> str | None:
    """One that the run waits for, if nothing else will wake it in so many seconds."""
    info, end = run.info(), datetime.now(UTC) + timedelta(seconds=seconds)
    if info.status != "waiting" or any(
        wait.kind not in ("signal", "timer") or (wait.until and wait.until < end)
        for wait in info.waiting_for
    ):
        return None
    return next((wait.name for wait in info.waiting_for if wait.kind == "signal"), None)


def _of_output(case: GoldenCase, output: Any) -> Iterator[str]:
    shown = shorten(as_text(output), 200)
    if case.error:
        yield f"It succeeded, but should fail as {case.error}."
    if case.output is not ANY and not _fits(output, case.output, whole=True):
        yield f"Its output is {contrast(output, case.output)}."
    if case.contains is not ANY and not _fits(output, case.contains, whole=False):
        yield f"Its output is {shown}, which lacks {shorten(as_text(case.contains), 200)}."


def contrast(found: Any, wanted: Any) -> str:
    """One value and not the other, shown so that a reader can see a difference."""
    shown = [shorten(as_text(value), 200) for value in (found, wanted)]
    if len({normalize("NFKC", text).strip() for text in shown}) > 1:
        return ", not ".join(shown)
    # They differ in their type, in what the eye misses, or beyond the cut.
    exact = [json.dumps(value, sort_keys=True, default=str) for value in (found, wanted)]
    alike = sum(takewhile(bool, map(str.__eq__, *exact)))
    start = max(0, alike - _LEAD)
    cut = "…" if start else ""
    return ", not ".join(cut + text[start : start + 2 * _LEAD] for text in exact)


def _fits(found: Any, wanted: Any, *, whole: bool) -> bool:
    """Unless `whole`, a text, a list or a mapping may hold more than is wanted."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        keys = found.keys() == wanted.keys() if whole else found.keys() >= wanted.keys()
        return keys and all(_fits(found[key], wanted[key], whole=whole) for key in wanted)
    if isinstance(wanted, list) and isinstance(found, list):
        if not whole:
            return all(any(_fits(one, part, whole=False) for one in found) for part in wanted)
        pairs = zip(found, wanted, strict=False)
        return len(found) == len(wanted) and all(_fits(*pair, whole=True) for pair in pairs)
    if isinstance(wanted, str) and isinstance(found, str):
        return wanted == found if whole else wanted in found
    if isinstance(wanted, bool) or isinstance(found, bool):
        return found is wanted
    if {type(wanted), type(found)} in ({float}, {int, float}):
        return math.isclose(found, wanted)
    return bool(found == wanted)


def _called(run: Run) -> dict[str, str]:
    """By path, the skills that gave a result, its children's too, as written and not as timed."""
    called = {
        event.step: event.data["skill"]
        for event in run.events(follow=False)
        if event.step and "skill" in event.data and "/undo/" not in event.step
        if event.data.get("status") in ("succeeded", "planned")
    }
    return {step: called[step] for step in sorted(called, key=_as_written)}


def _is_awaited(path: str) -> bool:
    return "/@" in path


def _as_written(path: str) -> list[float]:
    """A fallback comes after whatever else is inside its step. Awaited steps stay as timed."""
    parts = re.findall(r"\d+|fallback", path.partition("/@")[0])
    return [math.inf if part == "fallback" else int(part) for part in parts]
