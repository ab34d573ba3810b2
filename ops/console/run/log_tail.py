"""The lines of a run's logs that a page shows."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.logs import LogLine
from stretto.ops.api.access.caller import Caller
from stretto.ops.api.service.redaction import line_for


@dataclass(frozen=True)
class LogTail:
    """The last lines of a run or of a step. They are read only if the page lacks them."""

    caller: Caller
    run: DirectRun
    #: A path, or empty.
    step: str
    most: int = 30
    #: Only those with a lower number.
    before: int | None = None

    @cached_property
    def end(self) -> int:
        count = self.run.log_reader.count()
        return count if self.before is None else min(count, self.before - 1)

    @property
    def lines(self) -> list[LogLine]:
        return [line_for(self.caller, line) for line in self._last[-self.most :]]

    @property
    def has_earlier(self) -> bool:
        return len(self._last) > self.most

    @cached_property
    def _last(self) -> list[LogLine]:
        return list(deque(self._read(), self.most + 1))

    def _read(self) -> Iterator[LogLine]:
        after = 0 if self.step else max(0, self.end - self.most - 1)
        found = self.run.log_reader.inside([self.step] if self.step else None, after)
        return takewhile(lambda line: line.number <= self.end, found)
