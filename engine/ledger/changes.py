"""The stream of runs' statuses, which `Run.announce` in the ledger's script writes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import redis

from stretto.engine.ledger.connection import Ledger, key
from stretto.engine.ledger.records import millis

STREAM = key("changes")
#: Seconds. An entry is offered again once it has been idle this long, so a shorter wait is had by
#: making it seem idle for the rest already.
LONGEST_WAIT = 3600
_CONSUMER = "keeper"


class Change(NamedTuple):
    id: str
    fields: dict[str, str]

    @property
    def time(self) -> float:
        return int(self.id.partition("-")[0]) / 1000


def refuse(ledger: Ledger, tenant: str, name: str, error: str) -> None:
    """Report a submission that made no run, and whose sender gets no reply."""
    ledger.change("refuse", tenant=tenant, name=name, error=error)


class Subscription:
    """A consumer group that all keepers share. Each entry goes to one of them until it is done."""

    def __init__(self, ledger: Ledger, group: str) -> None:
        self._ledger = ledger
        self._group = group
        self._cursor = "0"

    def open(self) -> None:
        try:
            self._ledger.do(lambda c: c.xgroup_create(STREAM, self._group, mkstream=True), 0)
        except redis.ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise

    def take(self, most: int, lease: float) -> list[Change]:
        """New entries, and those that are due again. They come back after `lease` seconds."""
        group = (STREAM, self._group, _CONSUMER)
        try:
            self._cursor, due, *_ = self._do(
                lambda c: c.xautoclaim(*group, millis(LONGEST_WAIT), self._cursor, most)
            )
            new = self._do(lambda c: c.xreadgroup(self._group, _CONSUMER, {STREAM: ">"}, most))
        except redis.ResponseError:  # The group is not there yet, or no longer.
            self.open()
            return []
        taken = [Change(*entry) for entry in (*due, *(new[0][1] if new else ())) if entry[1]]
        self.defer(taken, lease)
        return taken

    def defer(self, changes: list[Change], seconds: float) -> None:
        ids, idle = [change.id for change in changes], millis(max(0, LONGEST_WAIT - seconds))
        if ids:
            self._do(lambda c: c.xclaim(STREAM, self._group, _CONSUMER, 0, ids, idle, justid=True))

    def done(self, changes: list[Change]) -> None:
        if changes:
            self._do(lambda c: c.xack(STREAM, self._group, *(change.id for change in changes)))

    def _do(self, command: Callable[[Any], Any]) -> Any:
        return self._ledger.do(command, 0)
