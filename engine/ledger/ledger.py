"""Every operation on Redis, as typed methods that are grouped by what they are about."""

from collections.abc import Callable, Sequence

import redis

from stretto.engine.ledger.access import Access
from stretto.engine.ledger.agenda import Agenda
from stretto.engine.ledger.archiving import Archiving
from stretto.engine.ledger.asynchronous import AsyncLedger
from stretto.engine.ledger.blob_store import BlobStores
from stretto.engine.ledger.breakers import Breakers
from stretto.engine.ledger.budgets import Budgets
from stretto.engine.ledger.call_journal import CallJournals
from stretto.engine.ledger.catalog import SharedCatalog
from stretto.engine.ledger.connection import Connection
from stretto.engine.ledger.deployments import Deployments
from stretto.engine.ledger.erasure.erasures import Erasures
from stretto.engine.ledger.erasure.remains import RunRemains
from stretto.engine.ledger.erasure.vacuums import Vacuums
from stretto.engine.ledger.fans import Fans
from stretto.engine.ledger.journal import Journal
from stretto.engine.ledger.logs import RunLogs
from stretto.engine.ledger.lookups import Lookups
from stretto.engine.ledger.memos import MemoStore
from stretto.engine.ledger.outbox import Outboxes
from stretto.engine.ledger.permits import Permits
from stretto.engine.ledger.questions import Questions
from stretto.engine.ledger.records import Due, millis
from stretto.engine.ledger.roster_store import RosterStore
from stretto.engine.ledger.run_index import RunIndex
from stretto.engine.ledger.runs import Runs
from stretto.engine.ledger.schedules import Schedules
from stretto.engine.ledger.scopes import Scopes
from stretto.engine.ledger.server import ServerInfo
from stretto.engine.ledger.signals import Mailboxes
from stretto.engine.ledger.snapshots.snapshot import SnapshotSource
from stretto.engine.ledger.storage import ResultCache, TenantStores
from stretto.engine.ledger.strands import Strands
from stretto.engine.ledger.threads import Threads
from stretto.engine.ledger.transcripts import Transcripts
from stretto.engine.ledger.values import Values
from stretto.engine.ledger.workers import Workers
from stretto.engine.settings import Settings


class Ledger:
    """Any method may raise `Unreachable` or `RedisRefused`, and one that takes a fence `Stale`."""

    def __init__(
        self, settings: Settings, patience: float, client: redis.Redis | None = None
    ) -> None:
        """`patience` is how many seconds to keep trying through an outage."""
        self.url = settings.redis_url()
        self._blob_url = settings.blob_url
        self._connection = connection = Connection(self.url, patience, client)
        #: Redis's clock in milliseconds, and the same for a message that is about to be sent.
        self.now, self.stamp = connection.now, connection.stamp

        # Runs.
        self.runs = Runs(connection)
        self.run_index = RunIndex(connection)
        self.strands = Strands(connection)
        self.scopes = Scopes(connection)
        self.fans = Fans(connection)
        self.journal = Journal(connection)
        self.logs = RunLogs(connection)
        self.call_journals = CallJournals(connection)
        self.memos = MemoStore(connection)
        self.questions = Questions(connection)
        self.signals = Mailboxes(connection)
        self.transcripts = Transcripts(connection)
        self.threads = Threads(connection, settings.thread_retention)

        # Guards, and what skills store.
        self.permits = Permits(connection)
        self.budgets = Budgets(connection)
        self.breakers = Breakers(connection)
        self.cache = ResultCache(connection)
        self.stores = TenantStores(connection)

        # The service.
        self.catalog = SharedCatalog(connection)
        self.schedules = Schedules(connection)
        self.deployments = Deployments(connection, self.catalog, self.schedules)
        self.workers = Workers(connection, settings.lease, settings.max_losses)
        self.roster = RosterStore(connection)
        self.agenda = Agenda(connection)
        self.archiving = Archiving(connection, settings)
        self.erasures = Erasures(connection)
        self.remains = RunRemains(connection)
        self.vacuums = Vacuums(connection, settings)
        self.lookups = Lookups(connection)
        self.outboxes = Outboxes(connection)
        self.blob_stores = BlobStores(connection)
        self.access = Access(connection)
        self.server = ServerInfo(connection)

    def values(self, family: str, *, is_new: bool = False) -> Values:
        """Those of a submitted run and its children."""
        return Values(self._connection, family, self._blob_url, is_new)

    def read_through(self, history: SnapshotSource) -> None:
        """From now on, a run that has left Redis is read from its snapshot."""
        self._connection.run_keys.history = history

    def on_due(self, send: Callable[[Sequence[Due]], None]) -> None:
        """Have messages sent for the work that a change wakes. Or else a keeper finds it, later."""
        self._connection.send = send

    def connect_async(self) -> AsyncLedger:
        """For the running event loop. The caller must close it."""
        return AsyncLedger(self._connection)

    def skip(self, seconds: float) -> None:
        """Move the clock on, as tests do to spare themselves a wait."""
        self._connection.skew += millis(seconds)

    def stop_waiting(self) -> None:
        """From now on an outage raises at once, which suits a process that is ending."""
        self._connection.patience = 0

    def close(self) -> None:
        self._connection.close()
