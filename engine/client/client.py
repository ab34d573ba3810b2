"""The way in for other services."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, Self

from stretto.compose.bundle import Source
from stretto.compose.catalog import SkillInfo
from stretto.engine.client import submission
from stretto.engine.client.archive import Archive
from stretto.engine.client.run import Run
from stretto.engine.client.views import RunInfo, Status, run_info
from stretto.engine.errors import RunNotFound
from stretto.engine.launch import idempotency_key
from stretto.engine.ledger import runs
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
    ) -> Run:
        """Start a run of a file, a dict or a `Workflow`. The same `key` gives the same run.

        Raises `InvalidWorkflow` or `InvalidInput`, having stored nothing.
        """
        tenant = tenant or self._tenant or DEFAULT_TENANT
        id = submission.submit(self._services, workflow, inputs, key, tenant, permissions)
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
