"""The erasures that have begun. Whoever works on one holds a lease, and after it a keeper may."""

from collections.abc import Sequence
from typing import NamedTuple

from stretto.engine.errors import CannotDelete
from stretto.engine.ledger.connection import Connection, Reply, key
from stretto.engine.ledger.records import millis
from stretto.engine.ledger.reports import RunRecord
from stretto.engine.ledger.snapshots.reading import ERASED, restoring_key

#: In seconds.
LEASE = 30
_ERASING = key("erasing")


class Erasure(NamedTuple):
    """What it needs to know of its run, which it outlasts. Times are in milliseconds."""

    id: str
    tenant: str
    workflow: str
    #: Empty if it has no idempotency key.
    name: str
    created: int
    ended: int

    @classmethod
    def of(cls, run: RunRecord) -> "Erasure":
        times = millis(run["created_at"]), millis(run["ended_at"])
        return cls(run["id"], run["tenant"], run["workflow"], run["key"] or "", *times)


class ErasureProgress(NamedTuple):
    #: For how many seconds no one has been at work on it.
    idle: float
    #: Why a keeper could not finish it.
    error: str | None


class Erasures:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def begin(self, erasure: Erasure, *, for_keepers: bool = False) -> None:
        """From now on its run cannot be retried or forked. Raises `CannotDelete`."""
        if "going" in self._begin(erasure, 0 if for_keepers else LEASE, aged=False):
            raise not_ended(erasure.id)

    def begin_aged(self, erasure: Erasure) -> bool:
        """False if its run has been retried since it was read, or is being erased already."""
        return "begun" in self._begin(erasure, LEASE, aged=True)

    def read(self, id: str) -> Erasure | None:
        """None unless it has begun, and has not ended."""
        *names, created, ended = self._connection.fields(key("erasure", id), Erasure._fields)
        return Erasure._make([*names, int(created), int(ended)]) if created else None

    def is_marked(self, id: str) -> bool:
        """Whether the run is being erased, or has just been."""
        return bool(self._connection.do(lambda redis: redis.get(restoring_key(id))) == ERASED)

    def progress(self, id: str) -> ErasureProgress | None:
        """None once it has ended."""
        if (due := self._connection.do(lambda redis: redis.zscore(_ERASING, id))) is None:
            return None
        [error] = self._connection.fields(key("erasure", id), ["error"])
        return ErasureProgress(self._connection.time() - due / 1000, error)

    def is_any_due(self) -> bool:
        first = self._connection.do(lambda redis: redis.zrange(_ERASING, 0, 0, withscores=True))
        return bool(first) and first[0][1] <= millis(self._connection.time())

    def take(self, most: int) -> list[Erasure]:
        """Those that were left for keepers, or whose lease has run out."""
        ids = self._connection.ask("take_erasures", {"most": most, "lease": millis(LEASE)})["ids"]
        return list(filter(None, map(self.read, ids)))

    def renew(self, ids: Sequence[str], error: str | None = None) -> None:
        request = {"ids": ids, "lease": millis(LEASE), "error": error or False}
        self._connection.ask("renew_erasures", request)

    def end(self, ids: Sequence[str]) -> None:
        self._connection.ask("end_erasures", {"ids": ids})

    def _begin(self, erasure: Erasure, lease: float, *, aged: bool) -> Reply:
        request = {"run": erasure._asdict(), "lease": millis(lease), "aged": aged}
        return self._connection.ask("begin_erasure", request)


def not_ended(id: str) -> CannotDelete:
    return CannotDelete(f"Run {id} has not ended. Let it end, or cancel it, and then delete it.")
