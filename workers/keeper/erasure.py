"""Erases the runs that clients cannot, and those that are older than `history_retention`."""

import logging
import time
from collections.abc import Callable

from stretto.engine.archive.eraser import Eraser
from stretto.engine.archive.history.errors import HistoryError
from stretto.engine.errors import BlobError, RedisRefused
from stretto.engine.ledger.erasure.erasures import Erasure
from stretto.engine.ledger.erasure.vacuums import Vacuumed
from stretto.engine.runtime.services import Services
from stretto.workers.keeper.duties import Duty
from stretto.workers.keeper.history import HistoryDuty

log = logging.getLogger(__name__)

_AT_ONCE = 200
#: Seconds between looks for work. One erasure often follows another, so it then looks sooner.
_EVERY, _SOON = 0.25, 0.005
_AFTER_ERROR = 5.0
_VACUUM_EVERY = 5.0
#: The most seconds between looks for old runs, and for which they put off a large file's rewrite.
_PRUNE_EVERY, _VACUUM_AFTER = 60.0, 86400.0


class ErasureFinisher(HistoryDuty):
    """For clients that lack the database or the blob store, and for those that were interrupted."""

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._outlines = services.outlines
        self._erasures = services.ledger.erasures
        self._pause = _EVERY

    def tick(self) -> float:
        if not self._erasures.is_any_due():
            self._pause = min(self._pause * 1.2, _EVERY)
            return self._pause
        taken: list[Erasure] = []
        try:
            history = self._copier.open()  # A worker that cannot leaves them to the others.
            if taken := self._erasures.take(_AT_ONCE):
                Eraser(self._outlines, history, taken).erase()
        except (HistoryError, BlobError) as error:
            log.error("erasure.unfinished: %s", error)
            self._erasures.renew([one.id for one in taken], str(error))
            return _AFTER_ERROR
        self._pause = _SOON
        return 0


class HistoryPruner(HistoryDuty):
    """Applies `history_retention`. A run's children go when it does, whenever they ended."""

    def __init__(self, services: Services, retention: float) -> None:
        super().__init__(services)
        self._outlines = services.outlines
        self._retention = retention
        #: How far this pass has come. A run that is being retried is passed over.
        self._after = 0.0, ""

    def tick(self) -> float:
        try:
            is_done = not self._ledger.archiving.history().place or not self._prune()
        except (HistoryError, BlobError) as error:
            log.error("history.unpruned: %s", error)
            is_done = True
        if not is_done:
            return _EVERY  # Which leaves the database to the copiers for a moment.
        self._after = 0.0, ""
        return min(self._retention, _PRUNE_EVERY)

    def _prune(self) -> bool:
        """Erase one batch, and tell whether there may be more."""
        history = self._copier.open()
        before = self._ledger.server.time() - self._retention
        old = history.erasure.ended_before(before, self._after, _AT_ONCE)
        if begun := list(filter(self._ledger.erasures.begin_aged, old)):
            Eraser(self._outlines, history, begun).erase(vacuum_after=_VACUUM_AFTER)
            log.info("history.pruned: %d runs were older than `history_retention`.", len(begun))
        if old:
            self._after = old[-1].ended / 1000, old[-1].id
        return len(old) == _AT_ONCE


class FileSweeper(Duty):
    """Deletes the files of runs that never came to be, which no erasure could find."""

    def __init__(self, services: Services) -> None:
        self._ledger = services.ledger

    def tick(self) -> float:
        for id in self._ledger.remains.abandoned_runs():
            try:
                self._ledger.values(id).erase()
            except BlobError as error:
                log.error("blobs.unswept: %s", error)
        return _PRUNE_EVERY


class VacuumDuty(HistoryDuty):
    """Rewrites what was too large to rewrite when runs were erased from it."""

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._vacuums = services.ledger.vacuums

    def tick(self) -> float:
        self._rewrite("changes", self._rewrite_changes)
        self._rewrite("aof", self._vacuums.rewrite_aof)
        self._rewrite("history", lambda: self._copier.open().erasure.vacuum())
        return _VACUUM_EVERY

    def _rewrite_changes(self) -> None:
        self._vacuums.rewrite_changes()
        self._vacuums.plan("aof", 0)  # That has the stream as it was.

    def _rewrite(self, what: Vacuumed, action: Callable[[], None]) -> None:
        if taken := self._vacuums.take(what):
            began = time.monotonic()
            try:
                action()
            except (HistoryError, RedisRefused) as error:
                log.error("vacuum.failed: %s", error)
            else:
                self._vacuums.end(what, taken)
                log.info("vacuum.done: %s was rewritten in %.1f s.", what, time.monotonic() - began)
