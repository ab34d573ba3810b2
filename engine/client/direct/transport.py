"""Submits, finds and deploys, in Redis and in history."""

from contextlib import suppress
from itertools import islice

from stretto.compose.bundle import Source
from stretto.compose.catalog import SkillInfo
from stretto.compose.errors import InvalidInput, Problem
from stretto.engine.archive.archive import Archive
from stretto.engine.client import deployments, submission
from stretto.engine.client.bulk import BulkAction, BulkPage
from stretto.engine.client.direct.bulk import next_page
from stretto.engine.client.direct.deleting import Named
from stretto.engine.client.direct.keys import Keys
from stretto.engine.client.direct.listing import Listing
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.direct.schedules import DirectSchedules
from stretto.engine.client.order import DEFAULT_TENANT, Order, check_name
from stretto.engine.client.selection import Selection
from stretto.engine.client.temporary import is_temporary, require_kept
from stretto.engine.client.transport import is_run_id
from stretto.engine.client.views import RunInfo, ThreadInfo, WorkflowInfo, no_such_key, no_such_run
from stretto.engine.errors import Unreachable
from stretto.engine.graphs.checkpoint import Checkpoint
from stretto.engine.ledger import threads
from stretto.engine.ledger.blob_store import BlobStore
from stretto.engine.ledger.reports import RunPlace
from stretto.engine.runtime.services import Services


class Direct:
    def __init__(self, services: Services) -> None:
        self.url = services.ledger.url
        self.services = services
        self.archive = Archive(services.settings, services.ledger)
        self._ledger = services.ledger
        self.keys = Keys(self._ledger)
        self.schedules = DirectSchedules(self._ledger, self.submit, self.get)
        if not services.is_inline:  # No step may depend on the database.
            self._ledger.read_through(self.archive)
        self._is_temporary = is_temporary(self.url)
        #: The blob store, until it is known to be the one that workers use.
        self._unconfirmed = BlobStore(url) if (url := services.settings.blob_url) else None
        with suppress(Unreachable):  # A client may be made while Redis is away.
            self._confirm_blob_store(storing=False)

    def submit(self, order: Order, *, tenant_given: bool = True) -> DirectRun:
        if self._unconfirmed:
            self._confirm_blob_store(storing=True)
        if self._is_temporary:
            catalog = self._ledger.catalog.read()
            source = deployments.resolve(order.workflow, catalog, self._ledger, order.tenant)
            program, _ = submission.check(source, order.inputs, catalog.seen_by(order.tenant))
            require_kept(self.services.settings, program, order.tenant, order.key)
        id = submission.submit(self.services, order)
        named = None if order.key is None else (order.tenant, order.key)
        return self._handle(id, family=id, named=named)

    def get(self, id: str, tenant: str | None) -> DirectRun:
        if is_run_id(id):
            run = self._handle(id)
            owner = self._ledger.runs.tenant(id)
            # So that an erasure which was interrupted can be repeated.
            if not owner and (erasure := self._ledger.erasures.read(id)):
                owner = erasure.tenant
            if tenant in (owner or run.info().tenant, None):
                return run
        raise no_such_run(id)

    def find(self, key: str, tenant: str | None) -> DirectRun:
        owner = tenant or DEFAULT_TENANT
        if id := self._ledger.runs.with_key(owner, key):
            return self._handle(id, named=(owner, key))
        if record := self.archive.run_by_key(owner, key):
            return self.get(record["id"], owner)
        raise no_such_key(owner, key)

    def _handle(self, id: str, family: str | None = None, named: Named | None = None) -> DirectRun:
        return DirectRun(self.services, self.archive, id, family, named, self.runs)

    def runs(
        self, selection: Selection, limit: int, before: RunPlace | None = None
    ) -> list[RunInfo]:
        listing = Listing(self.services, self.archive, selection, before, page=limit)
        return list(islice(listing.infos(), limit))

    def bulk(
        self, action: BulkAction, selection: Selection, cursor: str | None, *, dry_run: bool
    ) -> BulkPage:
        return next_page(self.services, self.archive, action, selection, cursor, dry_run=dry_run)

    def skills(self, tenant: str | None = None) -> list[SkillInfo]:
        return list(self._ledger.catalog.read().seen_by(tenant).skills.values())

    def deploy(self, workflow: Source, tenant: str | None, permissions: list[str]) -> WorkflowInfo:
        check_name("tenant", tenant := tenant or DEFAULT_TENANT)
        return self.workflow(deployments.deploy(self._ledger, workflow, tenant, permissions))

    def undeploy(self, name: str) -> bool:
        return self._ledger.deployments.remove(name)

    def workflow(self, reference: str, tenant: str | None = None) -> WorkflowInfo:
        deployed = deployments.find(reference, self._ledger.catalog.read(), self._ledger, tenant)
        return deployments.describe(self._ledger, deployed)

    def workflows(self, tenant: str | None = None) -> list[WorkflowInfo]:
        found = self._ledger.catalog.read().seen_by(tenant).workflows
        return [deployments.describe(self._ledger, found[name]) for name in sorted(found)]

    def checkpoints(
        self, task_id: str | None, thread: str | None, tenant: str | None
    ) -> list[Checkpoint]:
        from stretto.engine.graphs.history import checkpoints

        if task_id is not None:
            found = self._ledger.threads.of_task(task_id, tenant)
            return checkpoints(found, task_id) if found else []
        home = threads.named_home(tenant or DEFAULT_TENANT, str(thread))
        return checkpoints(self._ledger.threads.at(home, str(thread)))

    def threads(self, prefix: str, tenant: str | None) -> list[str]:
        return self._ledger.threads.names(tenant or DEFAULT_TENANT, prefix)

    def thread(self, name: str, tenant: str | None) -> ThreadInfo:
        from stretto.engine.graphs.history import head

        home = threads.named_home(tenant or DEFAULT_TENANT, name)
        return ThreadInfo(*head(self._ledger.threads.at(home, name)))

    def delete_thread(self, name: str, tenant: str | None) -> bool:
        if (deleted := self._ledger.threads.delete(tenant or DEFAULT_TENANT, name)) is None:
            fix = "Let its run end, or cancel that, and then delete it."
            raise InvalidInput([Problem(f"A step is on the thread {name!r}.", fix)])
        return deleted

    def close(self) -> None:
        self.archive.close()
        self.services.close()

    def _confirm_blob_store(self, *, storing: bool) -> None:
        if self._unconfirmed and self._ledger.blob_stores.admit_client(
            self._unconfirmed, storing=storing
        ):
            self._unconfirmed = None
