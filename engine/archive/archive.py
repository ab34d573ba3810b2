"""A client's way to history: through its own database or, if it lacks that, through a worker."""

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from stretto.engine.archive import relay
from stretto.engine.archive.copier import place_of
from stretto.engine.archive.history.errors import HistoryError
from stretto.engine.archive.history.records import Definition
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.ledger.reports import RunRecord, StepRecord
from stretto.engine.settings import Settings

if TYPE_CHECKING:
    from stretto.engine.archive.history.store import History


class NobodyToAsk(HistoryError):
    """The client lacks the database, and no worker is running."""


class LocalHistory:
    """The database that the settings name."""

    def __init__(self, settings: Settings) -> None:
        self.url = settings.history
        self._opened: dict[int, History] = {}
        self._opening: dict[int, threading.Lock] = {}

    def open(self) -> "History | None":
        """None if there is no history here. A client never creates one."""
        scheme, _, path = self.url.partition(":///")
        if scheme.startswith("sqlite") and not Path(path).exists():
            return None
        from stretto.engine.archive.history.store import History

        # By process, because a database connection does not survive a fork.
        with self._opening.setdefault(pid := os.getpid(), threading.Lock()):
            if pid not in self._opened:
                self._opened[pid] = History(self.url)
        return self._opened[pid]

    def close(self) -> None:
        if history := self._opened.pop(os.getpid(), None):
            history.close()


def kept_elsewhere(ledger: Ledger, url: str, history: "History | None") -> str | None:
    """Where the workers keep history, if not in `history`, which is what was found at `url`."""
    identity, place = ledger.archiving.history()
    # Like a worker, it accepts a database that was deleted and made again in the same place.
    if place == place_of(url) or (history and history.identity == identity):
        return None
    return place


class Archive:
    """Its lookups are those of `History`. Each may raise `HistoryError`."""

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self.local = LocalHistory(settings)
        self._ledger = ledger

    def run(self, id: str) -> RunRecord | None:
        return cast(RunRecord | None, self._look_up("run", id))

    def run_by_key(self, tenant: str, key: str) -> RunRecord | None:
        return cast(RunRecord | None, self._look_up("run_by_key", tenant, key))

    def ids_beginning(self, prefix: str) -> list[str]:
        return self._look_up("ids_beginning", prefix) or []

    def runs(self, **filters: Any) -> list[RunRecord]:
        return self._look_up("runs", **filters) or []

    def steps(self, run: str, *, after: int = -1, limit: int | None = None) -> list[StepRecord]:
        return self._look_up("steps", run, after=after, limit=limit) or []

    def definition(self, run: str) -> Definition | None:
        return Definition(*found) if (found := self._look_up("definition", run)) else None

    def snapshot_head(self, run: str) -> bytes | None:
        return cast(bytes | None, self._look_up("snapshot_head", run))

    def snapshot_part(self, run: str, copy: str, number: int) -> bytes | None:
        return cast(bytes | None, self._look_up("snapshot_part", run, copy, number))

    def run_of_task(self, task: str) -> str | None:
        return cast(str | None, self._look_up("run_of_task", task))

    def program(self, digest: str) -> str | None:
        return cast(str | None, self._look_up("program", digest))

    def require(self) -> None:
        """Raises `HistoryError` unless a lookup can be answered."""
        self._source()

    def is_at_hand(self) -> bool:
        """Whether a lookup can be answered."""
        try:
            self._source()
        except NobodyToAsk:
            return False
        return True

    def own(self) -> "History | None":
        """The database here, if it is known to be the workers'."""
        if not self._ledger.archiving.history().place:
            return None
        history = self.local.open()
        return None if kept_elsewhere(self._ledger, self.local.url, history) else history

    def close(self) -> None:
        self.local.close()

    def _look_up(self, method: str, *arguments: Any, **options: Any) -> Any:
        history, is_relayed = self._source()
        if is_relayed:
            return relay.ask(self._ledger.lookups, method, *arguments, **options)
        return history and getattr(history, method)(*arguments, **options)

    def _source(self) -> "tuple[History | None, bool]":
        """The database here, and whether a worker must be asked in its place."""
        history = self.local.open()
        place = kept_elsewhere(self._ledger, self.local.url, history)
        if place and not self._ledger.workers.served_pools():
            raise NobodyToAsk(
                f"Runs that have left Redis are in {place}, and no worker is running to read that. "
                "Start one, or set STRETTO_HISTORY_URL to that database."
            )
        return history, bool(place)
