"""Rewrites what deleting leaves bytes in. `lua/vacuum.lua` is the other half."""

import time
from contextlib import suppress
from typing import Literal, TypeAlias

from stretto.engine.errors import RedisRefused
from stretto.engine.ledger.changes import STREAM
from stretto.engine.ledger.connection import Connection
from stretto.engine.ledger.records import millis
from stretto.engine.settings import Settings

#: SQLite's file, the stream of changes, or a private Redis's append-only file.
Vacuumed: TypeAlias = Literal["history", "changes", "aof"]

#: Seconds after which one that failed is tried again.
_LEASE = 3600
_PAGE = 1000
#: A long stream waits a second for so many entries, so rewrites take about a hundredth of the time.
_ENTRIES_A_SECOND = 1000


class Vacuums:
    def __init__(self, connection: Connection, settings: Settings) -> None:
        self._connection = connection
        self._settings = settings

    def plan(self, what: Vacuumed, within: float) -> None:
        """Have a keeper rewrite it within so many seconds."""
        self._connection.ask("plan_vacuum", {"what": what, "delay": millis(within)})

    def take(self, what: Vacuumed) -> str | None:
        """If one is due, what `end` takes."""
        request = {"what": what, "lease": millis(_LEASE)}
        return self._connection.ask("take_vacuum", request).get("erasures")

    def end(self, what: Vacuumed, taken: str) -> None:
        """Another stays planned if a run was erased meanwhile."""
        self._connection.ask("end_vacuum", {"what": what, "erasures": taken})

    def scrub_changes(self) -> float | None:
        """Rewrite a short stream. If `rewrite_changes` must follow, the seconds it can wait."""
        length = self._connection.ask("rewrite_short_changes", {"most": _PAGE}).get("length")
        return None if length is None else length / _ENTRIES_A_SECOND

    def rewrite_aof(self) -> None:
        """Only of the folder's private Redis. When any other forks is for its operator to say."""
        if not self._settings.is_private_redis(self._connection.url):
            return
        self._wait_for_aof()  # A rewrite that is under way may have begun before the erasure.
        with suppress(RedisRefused):  # Another has just begun one.
            self._connection.do(lambda redis: redis.bgrewriteaof())
        if self._wait_for_aof() != "ok":
            raise RedisRefused("Redis could not rewrite its append-only file. Is the disk full?")

    def _wait_for_aof(self) -> str:
        while True:
            info = self._connection.do(lambda redis: redis.info("persistence"))
            if not (info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"]):
                return str(info["aof_last_bgrewrite_status"])
            time.sleep(0.01)

    def rewrite_changes(self) -> None:
        reply = self._connection.ask("copy_changes", {"most": _PAGE, "afresh": True})
        while "done" not in reply:
            if "pending" in reply:
                raise RedisRefused(
                    f"{STREAM} cannot be rewritten while its consumers have {reply['pending']:,} "
                    "changes unacknowledged. Have them acknowledge those, or delete their group."
                )
            reply = self._connection.ask("copy_changes", {"most": _PAGE})
