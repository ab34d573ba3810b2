"""What a run's steps have logged and printed, its children's too. `logs.lua` is the other half."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stretto.engine.errors import RedisRefused, Unreachable
from stretto.engine.ledger import riders
from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.records import Fence, dump, parse

log = logging.getLogger(__name__)

#: The most lines that one command writes or reads.
LOG_PAGE = 100


class Logged(NamedTuple):
    """A record or a printed line, as it is stored. `LogLine` describes the fields."""

    #: In epoch seconds.
    time: float
    attempt: int
    skill: str
    source: str
    level: str | None
    message: str
    traceback: str


class LogEntry(NamedTuple):
    number: int
    step: str
    text: str

    def parsed(self) -> Logged:
        return Logged(*parse(self.text))


def _request(fence: Fence, lines: Sequence[Logged]) -> dict[str, object]:
    return {"run": fence.run, "step": fence.at, "lines": [dump(line) for line in lines]}


class RunLogs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._keys = connection.run_keys

    def append(self, fence: Fence, lines: Sequence[Logged]) -> bool:
        """False if Redis is away or full, which a skill must not wait for."""
        try:
            self._connection.ask("log", _request(fence, lines), patience=0)
        except Unreachable:
            return False
        except RedisRefused as error:  # It would be refused again, and is no fault of the skill's.
            log.warning("logs.refused: run %s: %s", fence.run, error)
        return True

    def ride(self, fence: Fence, lines: Sequence[Logged]) -> bool:
        """Have them go with the task's next change, which waits for Redis. False if it has none."""
        return riders.add({"op": "log", "holder": fence.holder, **_request(fence, lines)})

    def count(self, run: str) -> int:
        """How many lines it has had, whether or not they are all still there."""
        return int(self._keys.field(key("run", run), "log_lines") or 0)

    def entries(self, run: str, after: int = 0) -> Iterator[LogEntry]:
        while True:
            page = self._keys.entries(key("run", run, "logs"), f"{after}-0", LOG_PAGE)
            for id, fields in page:
                after = int(id.partition("-")[0])
                yield LogEntry(after, fields["step"], fields["line"])
            if len(page) < LOG_PAGE:
                return
