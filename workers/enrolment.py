"""A worker's part in the roster: it enrols, keeps the catalog true, and adopts shared limits."""

import logging
import mmap
from contextlib import suppress

from stretto.engine.calls.worker import WorkerContext
from stretto.engine.errors import Unreachable
from stretto.engine.ledger import catalog
from stretto.engine.ledger.records import CONTROL
from stretto.engine.ledger.roster import Edition, Roster
from stretto.engine.settings import redacted

log = logging.getLogger(__name__)


class Enrolment:
    TICK = 0.5
    #: Set in a process whose workers end with the command that started them.
    temporary = False

    def __init__(self, context: WorkerContext) -> None:
        """Before any child is forked."""
        self._id, self._context = context.activity.worker_id, context
        self._roster = context.ledger.roster
        self._own = settings = context.settings
        self._entries = catalog.entries(context.registry.catalog)
        apart = settings.broker_url not in (None, context.ledger.url)
        self._edition = Edition(
            entries=catalog.digests(self._entries),
            modules=sorted(settings.skills),
            pools=sorted(context.pools.keys() - {CONTROL}),
            rates=settings.rates,
            tenants=settings.tenants,
            quotas=settings.quotas,
            broker=redacted(settings.broker_url or "") if apart else "",
            has_blob_store=bool(settings.blob_url),
            temporary=self.temporary,
        )
        #: The roster's revision at the last review. None if that review must be repeated.
        self._reviewed: object = None
        #: Counts changes of the limits, in memory that children share. Each process notes in
        #: `_adopted` the count that its own settings reflect.
        self._changes = memoryview(mmap.mmap(-1, 8)).cast("Q")
        self._adopted = 0

    def tick(self) -> None:
        """In the main process. While no worker comes or goes, it is one request to Redis."""
        with suppress(Unreachable):
            self._review()

    def catch_up(self) -> None:
        """Before each task, because a child has only a copy of the main process's settings."""
        if (changes := self._changes[0]) != self._adopted:
            self._adopt(self._roster.read())
            self._adopted = changes

    def _review(self) -> None:
        if (revision := self._roster.revision()) == self._reviewed:
            return
        present = self._enrolled()
        if self._adopt(present):
            self._changes[0] = self._adopted = self._adopted + 1
        if present.complete:
            self._roster.restore(self._entries, present)
        retired, waiting = self._roster.retire()
        if retired:
            log.warning("catalog.retired: no worker has %s any more", ", ".join(retired))
        self._reviewed = None if waiting else revision

    def _enrolled(self) -> Roster:
        present = self._roster.read(patience=0)
        own = present.workers.get(self._id)
        if own and own.edition.left is None:
            return present
        self._roster.retire()  # First, so that workers which are gone are marked as having left.
        self._roster.enrol(self._id, self._edition)
        return self._roster.read(patience=0)

    def _adopt(self, present: Roster) -> bool:
        """Whether the limits have changed."""
        limits = {name: getattr(self._own, name) | one for name, one in present.limits().items()}
        before = self._context.settings
        self._context.settings = self._own.model_copy(update=limits)
        return limits != {name: getattr(before, name) for name in limits}
