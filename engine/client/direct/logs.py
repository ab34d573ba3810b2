"""Reads a run's logs, from Redis or from its snapshot."""

from collections.abc import Collection, Iterator
from itertools import accumulate

from stretto.compose.hints import nearest
from stretto.engine.client.logs import LogLine
from stretto.engine.client.views import ENDED, moment
from stretto.engine.errors import StepNotFound
from stretto.engine.ledger.events import visible
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.ledger.logs import LogEntry


class LogReader:
    def __init__(self, ledger: Ledger, run: str) -> None:
        self._ledger = ledger
        self._run = run

    def count(self) -> int:
        """The number of the last line."""
        return self._ledger.logs.count(self._run)

    def of_step(self, step: str | None, after: int = 0) -> Iterator[LogLine]:
        """By its `id`, its path or its skill. Raises `StepNotFound` once it cannot come."""
        if step is None:
            return self.inside(None, after)
        count = self.count()
        if after and after >= count:  # Spares whoever follows it a reading of the journal.
            return iter(())
        # A line past the count may be of a step that began after the journal was read.
        return (one for one in self.inside(self._paths(step), after) if one.number <= count)

    def inside(self, paths: Collection[str] | None, after: int = 0) -> Iterator[LogLine]:
        """Those of these steps and of the steps in them, or all."""
        for entry in self._ledger.logs.entries(self._run, after):
            if entry.number > after + 1:
                yield _gap(entry)
            after = entry.number
            around = accumulate(entry.step.split("/"), "{}/{}".format)
            if paths is None or any(path in paths for path in around):
                yield _line(entry)

    def _paths(self, step: str) -> set[str]:
        paths, names, has_ended = set(), set(), False
        for event in visible(self._ledger.journal.entries(self._run)):
            if event.type == "run":
                has_ended = event.data["status"] in ENDED
            elif event.type == "step" and event.step:
                names.update(own := [event.data.get("id"), event.data.get("skill")])
                if step in own or f"{event.step}/".startswith(f"{step}/"):
                    paths.add(event.step if step in own else step)
        if has_ended and not paths:
            hint = nearest(step, filter(None, names)) or f"`stretto steps {self._run}` lists them."
            raise StepNotFound(f"Run {self._run} has no step {step!r:.80}. {hint}")
        return paths


def _line(entry: LogEntry) -> LogLine:
    time, *rest = entry.parsed()
    return LogLine(entry.number, moment(time * 1000), entry.step, *rest)  # type: ignore[arg-type]


def _gap(following: LogEntry) -> LogLine:
    number, time = following.number - 1, _line(following).time
    message = f"The run's log is full, so its lines up to number {number:,} are left out."
    return LogLine(number, time, "", 0, "", "stretto", "warning", message, "")
