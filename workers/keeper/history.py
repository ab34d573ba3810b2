"""Keeps history up to date, reads it for clients, and keeps Redis clear of what it has."""

import logging
import time
from collections.abc import Callable
from functools import partial

from stretto.engine.archive import relay
from stretto.engine.archive.copier import RUNS_AT_ONCE, Copier
from stretto.engine.archive.history.errors import HistoryError
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.runtime.services import Services
from stretto.workers.keeper.duties import Duty

log = logging.getLogger(__name__)

#: Seconds between copies, so that they go in batches.
EVERY = 1.0
LONGEST_DELAY = 5.0
_AFTER_ERROR = 5.0
#: Seconds between looks for a client's lookup. One often follows another, so it then waits as long.
_LISTEN_EVERY = 0.1
#: Seconds for which a worker that cannot read the history leaves a lookup to the others.
_LEAVE_FOR = 3.0


class HistoryDuty(Duty):
    """One that has its own connection to the history database."""

    def __init__(self, services: Services) -> None:
        self._ledger = services.ledger
        self._copier = Copier(services.settings, services.outlines)

    def close(self) -> None:
        self._copier.close()


class HistoryCopier(HistoryDuty):
    def __init__(self, services: Services, is_busy: Callable[[], bool]) -> None:
        super().__init__(services)
        self._is_busy = is_busy
        self._overdue_at = time.monotonic() + LONGEST_DELAY
        self._last_error = ""

    def tick(self) -> float:
        # Copying competes with the dispatch of steps, so it waits a while for a lull.
        if self._is_busy() and time.monotonic() < self._overdue_at:
            return EVERY / 4
        pause = self._copy()
        if pause:
            self._overdue_at = time.monotonic() + LONGEST_DELAY
        return pause

    def _copy(self) -> float:
        try:
            copied = self._copier.copy()
        except HistoryError as error:
            if str(error) != self._last_error:
                self._last_error = str(error)
                log.error("history.uncopied: %s Ended runs stay in Redis meanwhile.", error)
            return _AFTER_ERROR
        self._last_error = ""
        return 0 if copied == RUNS_AT_ONCE else EVERY

    def close(self) -> None:
        # Batch after batch, because this may be the last worker, as after `stretto run`.
        while not self._copy():
            pass
        super().close()


class HistoryRelay(HistoryDuty):
    """Answers the clients that lack the database."""

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._lookups = services.ledger.lookups
        #: Seconds to block for the next lookup. Zero unless it has just served one.
        self._wait = 0.0
        #: The lookup that it last left to the others.
        self._left: str | None = None

    def tick(self) -> float:
        if not self._wait:
            if not (oldest := self._lookups.oldest()):
                return _LISTEN_EVERY
            if oldest != self._left and not self._has_history():
                self._left = oldest
                return _LEAVE_FOR
        has_served = self._lookups.serve(partial(relay.answer, self._copier), self._wait)
        self._wait = _LISTEN_EVERY if has_served and self._has_history() else 0
        return _LISTEN_EVERY - self._wait

    def _has_history(self) -> bool:
        try:
            self._copier.open()
        except HistoryError:
            return False
        return True


class RunCleaner(Duty):
    """It has its own thread, so that room is made while the database is slow."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def tick(self) -> float:
        ledger = self._ledger
        ledger.archiving.tidy()
        while ledger.server.is_short_of_memory() and ledger.archiving.evict():
            pass
        return EVERY
