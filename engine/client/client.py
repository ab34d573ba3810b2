"""The way in for other services."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, Self

from stretto.compose.bundle import Source
from stretto.compose.catalog import SkillInfo
from stretto.engine.client import deployments, submission
from stretto.engine.client.archive import Archive
from stretto.engine.client.run import Run
from stretto.engine.client.submission import Moment, Order, granted
from stretto.engine.client.views import Checkpoint, RunInfo, Status, WorkflowInfo, run_info
from stretto.engine.errors import RunNotFound
from stretto.engine.launch import idempotency_key
from stretto.engine.ledger import runs, threads
from stretto.engine.services import Services
from stretto.engine.settings import Settings

DEFAULT_TENANT = "default"
#: How many seconds a client keeps trying a Redis that does not answer.
PATIENCE = 1


class Client:
    """Submits runs and finds them. It is safe across threads and forks.

    With a `tenant`, it submits as that tenant and sees no other's runs.
    """

    def __init__(self, url: str | None = None, *, tenant: str | None = None) -> None:
        self._open(Services.connect(Settings.load(url=url), PATIENCE), tenant)

    @classmethod
    def _on(cls, services: Services) -> Self:
        client = cls.__new__(cls)
        client._open(services, None)
        return client

    def _open(self, services: Services, tenant: str | None) -> None:
        self._services = services
        self._archive = Archive(services.settings)
        self._tenant = tenant

    @property
    def url(self) -> str:
        """The Redis that it uses, with any password."""
        return self._services.ledger.url

    def submit(
        self,
        workflow: Source,
        inputs: Mapping[str, Any] | None = None,
        *,
        key: str | None = None,
        tenant: str | None = None,
        permissions: Iterable[str] = (),
        at: Moment | None = None,
        priority: int = 0,
    ) -> Run:
        """Start a run of a file, a dict, a `Workflow` or a deployed name.

        The same `key` gives the same run. `at` is a time or a delay. Higher priorities go first.
        Raises `InvalidWorkflow` or `InvalidInput`, having stored nothing.
        """
        tenant = tenant or self._tenant or DEFAULT_TENANT
        order = Order(workflow, inputs, tenant, granted(permissions), key, at, priority)
        id = submission.submit(self._services, order)
        return Run(self._services, self._archive, id, family=id)

    def get(
        self, id: str | None = None, *, key: str | None = None, tenant: str | None = None
    ) -> Run:
        """Find a run by its ID or its key. Raises `RunNotFound`."""
        if (id is None) == (key is None):
            raise TypeError("Give either a run's ID or its key.")
        tenant = tenant or self._tenant
        id = self._find(tenant or DEFAULT_TENANT, key) if key is not None else str(id)
        run = Run(self._services, self._archive, id)
        # Any other ID could reach a key that is not a run's.
        if id.isascii() and id.isalnum() and tenant in (run.info().tenant, None):
            return run
        raise RunNotFound(f"There is no run {id}. `stretto runs` lists them.")

    def runs(
        self,
        *,
        status: str | None = None,
        workflow: str | None = None,
        tenant: str | None = None,
        limit: int = 50,
    ) -> list[RunInfo]:
        """The latest runs, newest first."""
        tenant = tenant or self._tenant
        live = (
            self._info(id, fields)
            for id, fields in runs.newest(self._services.ledger)
            if tenant in (None, fields["tenant"]) and workflow in (None, fields["workflow"])
        )
        matching = (info for info in live if status in (None, info.status))
        found = {info.id: info for info in islice(matching, limit)}
        if len(found) < limit and (history := self._archive.open()):
            for record in history.runs(
                tenant=tenant, status=status, workflow=workflow, limit=limit
            ):
                found.setdefault(record["id"], run_info(record))
        return sorted(found.values(), key=lambda info: info.created_at, reverse=True)[:limit]

    def skills(self) -> list[SkillInfo]:
        """The skills that workers have published."""
        return list(self._services.catalog.read().skills.values())

    def deploy(
        self, workflow: Source, *, tenant: str | None = None, permissions: Iterable[str] = ()
    ) -> WorkflowInfo:
        """Store a workflow under its name, as a new version if it has changed.

        Its scheduled runs get the tenant and the permissions. Raises `InvalidWorkflow`.
        """
        submission.check_name("tenant", tenant := tenant or self._tenant or DEFAULT_TENANT)
        name = deployments.deploy(self._services, workflow, tenant, granted(permissions))
        deployed = deployments.find(name, self._services.catalog.read(), None)
        return deployments.describe(self._services.ledger, deployed)

    def undeploy(self, name: str) -> bool:
        """Take a name and its schedule out of use. Its runs go on. False if it was not deployed."""
        return deployments.undeploy(self._services.ledger, name)

    def workflows(self) -> list[WorkflowInfo]:
        """The deployed workflows, by name."""
        found = self._services.catalog.read().workflows.values()
        return [deployments.describe(self._services.ledger, one) for one in found]

    def checkpoints(
        self, task_id: str | None = None, *, thread: str | None = None, tenant: str | None = None
    ) -> list[Checkpoint]:
        """Those of a graph step or of a named thread, oldest first. Empty if there is no such."""
        from stretto.engine.graphs.history import checkpoints

        if (task_id is None) == (thread is None):
            raise TypeError("Give either a step's task ID or a thread's name.")
        ledger, tenant = self._services.ledger, tenant or self._tenant
        if task_id is not None:
            found = threads.of_task(ledger, task_id, tenant)
            return checkpoints(found, task_id) if found else []
        home = threads.named_home(tenant or DEFAULT_TENANT, str(thread))
        return checkpoints(threads.Thread(ledger, str(thread), home))

    def close(self) -> None:
        self._archive.close()
        self._services.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _info(self, id: str, fields: Mapping[str, str]) -> RunInfo:
        if Status(fields["status"]).ended:
            return run_info(runs.record(id, fields))
        return Run(self._services, self._archive, id).info()

    def _find(self, tenant: str, key: str) -> str:
        name = idempotency_key(tenant, key)
        if id := self._services.ledger.do(lambda client: client.get(name)):
            return str(id)
        history = self._archive.open()
        if record := history and history.run_by_key(tenant, key):
            return record["id"]
        raise RunNotFound(f"The tenant '{tenant}' has no run with the key '{key}'.")
