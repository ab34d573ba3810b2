"""Reads a run's keys from Redis or, once they have left it, from the run's snapshot.

Each read decides for itself, so a run that leaves half way through its journal is still read whole.
"""

import re
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from stretto.engine.ledger.reports import StreamEntry
from stretto.engine.ledger.snapshots.snapshot import RunSnapshot, SnapshotSource

T = TypeVar("T")

#: The keys that leave with a run: by its ID, or by the task ID of one of its graph steps.
_LEAVING = re.compile(r"stretto:(?:(?:run|thread:fork):(?P<run>\w+)|thread:step:(?P<task>[^:]+))")
#: Seconds for which a head is used again, unless its run is restored.
_FRESH = 10
#: What a run's restoring key holds while the run is erased, and for a while after.
ERASED = "erased"


def restoring_key(run: str) -> str:
    return f"stretto:restoring:{run}"


class RunKeys:
    def __init__(self, do: Callable[..., Any]) -> None:
        """`do` is that of the connection."""
        self._do = do
        #: Only clients have one. A worker needs nothing that has left Redis.
        self.history: SnapshotSource | None = None
        self._snapshot = lru_cache(16)(self._load)

    def hash(self, name: str) -> dict[str, str]:
        return dict(self._read(name, lambda redis: redis.hgetall(name), lambda one: one.hash(name)))

    def names(self, name: str) -> list[str]:
        """Those of a hash's fields."""
        return list(self._read(name, lambda redis: redis.hkeys(name), lambda one: one.hash(name)))

    def field(self, name: str, field: str) -> str | None:
        return self._read(
            name, lambda redis: redis.hget(name, field), lambda one: one.field(name, field)
        )

    def fields(self, name: str, fields: Sequence[str]) -> list[str | None]:
        def stored(snapshot: RunSnapshot) -> list[str | None]:
            return [snapshot.field(name, field) for field in fields]

        return self._read(name, lambda redis: redis.hmget(name, fields), stored) if fields else []

    def entries(self, name: str, after: str, most: int) -> list[StreamEntry]:
        def live(redis: Any) -> Any:
            return redis.xrange(name, f"({after}", count=most)

        return self._read(name, live, lambda one: one.entries(name, after, most))

    def length(self, name: str) -> int:
        """Of a stream."""
        return self._read(name, lambda redis: redis.xlen(name), lambda one: one.length(name))

    def items(self, name: str, start: int, stop: int) -> list[str]:
        """Of a list."""

        def live(redis: Any) -> Any:
            return redis.lrange(name, start, stop - 1)

        return self._read(name, live, lambda one: one.members(name, start, stop))

    def between(self, name: str, low: str, high: str, most: int) -> list[str]:
        """Of an index: the members from `low` to before `high`, last first. All if `most` is -1."""

        def live(redis: Any) -> Any:
            return redis.zrevrangebylex(name, f"({high}", f"[{low}", 0, most)

        def stored(snapshot: RunSnapshot) -> list[str]:
            found = [one for one in reversed(snapshot.members(name)) if low <= one < high]
            return found if most < 0 else found[:most]

        return self._read(name, live, stored)

    def snapshot(self, run: str) -> RunSnapshot | None:
        """Of a run that is not in Redis."""
        restored = self._do(lambda redis: redis.get(restoring_key(run)))
        if restored == ERASED:
            return None
        return self._snapshot(run, restored, time.monotonic() // _FRESH)

    def _read(self, name: str, live: Callable[[Any], Any], stored: Callable[[RunSnapshot], T]) -> T:
        found: T = self._do(live)
        is_there = any(found) if isinstance(found, list) else found
        if is_there or not self.history or not (owner := _LEAVING.match(name)):
            return found
        witness = f"stretto:run:{owner['run']}" if owner["run"] else owner[0]
        # Before and after, since it may be restored or leave meanwhile. A full Redis would refuse
        # a transaction.
        was_in_redis, found, is_in_redis = self._do(
            lambda redis: (
                live(redis.pipeline(transaction=False).exists(witness)).exists(witness).execute()
            )
        )
        if was_in_redis and is_in_redis:
            return found
        run = owner["run"] or self.history.run_of_task(owner["task"])
        return stored(snapshot) if (snapshot := run and self.snapshot(run)) else found

    def _load(self, run: str, *_: object) -> RunSnapshot | None:
        head = self.history and self.history.snapshot_head(run)
        return RunSnapshot(self.history, run, head) if self.history and head else None
