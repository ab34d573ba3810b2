"""The way in for other services."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Self, Unpack

from typing_extensions import TypeVar

from stretto.compose.builders import LimitOptions
from stretto.compose.bundle import Source
from stretto.compose.catalog import SkillInfo
from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.labels import Labels
from stretto.engine.client.bulk import RunSet, check_narrowed
from stretto.engine.client.keys import USUAL_SCOPES, KeyInfo, KeyTerms, NewKey
from stretto.engine.client.order import DEFAULT_TENANT, Moment, Order, granted
from stretto.engine.client.run import Run
from stretto.engine.client.schedules import ScheduleHandle, ScheduleInfo
from stretto.engine.client.selection import RunFilters, Selection, place_of
from stretto.engine.client.submittable import submittable
from stretto.engine.client.threads import ThreadHandle
from stretto.engine.client.transport import Transport, is_run_id
from stretto.engine.client.views import RunInfo, WorkflowInfo, no_such_run
from stretto.engine.client.waiting import PATIENCE
from stretto.engine.graphs.checkpoint import Checkpoint
from stretto.engine.settings import Settings
from stretto.skills.workflows.declared import declaration_of

T = TypeVar("T", default=Any)


class Client:
    """Submits runs and finds them, in Redis or over HTTP. It is safe across threads and forks.

    Without a `url`, it uses the setting, or else the private Redis that runs in this folder.
    With a `tenant`, it submits as that tenant and sees nothing of another's.
    """

    def __init__(
        self, url: str | None = None, *, tenant: str | None = None, api_key: str | None = None
    ) -> None:
        self._transport = open_transport(Settings.load(url=url, api_key=api_key))
        self._tenant = tenant

    @property
    def url(self) -> str:
        """The Redis or the API that it uses, with any password."""
        return self._transport.url

    def submit(
        self,
        workflow: Source | Callable[..., Awaitable[T]],
        inputs: Mapping[str, Any] | Sequence[Any] | None = None,
        *,
        key: str | None = None,
        tenant: str | None = None,
        permissions: Iterable[str] = (),
        at: Moment | None = None,
        priority: int | None = None,
        limits: LimitOptions | None = None,
        labels: Labels | None = None,
    ) -> Run[T]:
        """Start a run of a `@workflow` function, a Celery canvas, a file, a dict or a name.

        The same `key` gives the same run. `at` is a time or a delay. Higher priorities go first.
        Only a canvas takes `limits`, and its `inputs` are the arguments of `delay`. Raises
        `InvalidWorkflow` or `InvalidInput`, having stored nothing.
        """
        work, tenant = submittable(workflow, inputs, limits), tenant or self._tenant
        order = Order(
            work.source,
            work.inputs,
            tenant or DEFAULT_TENANT,
            granted(permissions),
            key,
            at,
            work.priority if priority is None else priority,
            labels={} if labels is None else labels,
        )
        run = self._transport.submit(order, tenant_given=bool(tenant))
        if work.present:
            run.present = work.present
        return run

    def get(
        self, id: str | None = None, *, key: str | None = None, tenant: str | None = None
    ) -> Run:
        """Find a run by its ID or its key. Raises `RunNotFound`."""
        if (id is None) == (key is None):
            raise TypeError("Give either a run's ID or its key.")
        if key is not None:
            return self._transport.find(key, tenant or self._tenant)
        if not is_run_id(id := str(id)):
            raise no_such_run(id)
        return self._transport.get(id, tenant or self._tenant)

    def runs(
        self, *, limit: int = 50, before: RunInfo | str | None = None, **filters: Unpack[RunFilters]
    ) -> list[RunInfo]:
        """The runs that fit all the filters, live and ended alike, the last submitted first.

        `since` and `until` bound the submission: each is a time, a date or how long ago.
        `key_contains` ignores case. For the next page, give the last run, or its ID, as `before`.
        """
        selection = Selection.of(filters)
        selection = selection._replace(tenant=selection.tenant or self._tenant)
        last = (
            self.get(before, tenant=selection.tenant).info() if isinstance(before, str) else before
        )
        return self._transport.runs(selection, limit, place_of(last) if last else None)

    def matching(self, **filters: Unpack[RunFilters]) -> RunSet:
        """The runs that fit the filters of `runs`, to cancel, retry or delete together."""
        selection = check_narrowed(Selection.of(filters))
        if self._tenant and selection.tenant not in (None, self._tenant):
            raise InvalidInput([Problem(f"This client is for the tenant {self._tenant!r} alone.")])
        return RunSet(self._transport, selection._replace(tenant=selection.tenant or self._tenant))

    def skills(self) -> list[SkillInfo]:
        """The skills that workers have published."""
        return self._transport.skills(self._tenant)

    def deploy(
        self,
        workflow: Source | Callable[..., Any],
        *,
        tenant: str | None = None,
        permissions: Iterable[str] = (),
    ) -> WorkflowInfo:
        """Store a workflow under its name, as a new version if it has changed.

        With a tenant, it is private to that one. Its scheduled runs get the tenant and the
        permissions. Raises `InvalidWorkflow`.
        """
        source = (
            workflow
            if isinstance(workflow, Mapping) or not callable(workflow)
            else declaration_of(workflow).definition
        )
        return self._transport.deploy(source, tenant or self._tenant, granted(permissions))

    def undeploy(self, name: str) -> bool:
        """Take a name and its schedule out of use. Its runs go on. False if it was not deployed."""
        return self._transport.undeploy(name)

    def workflows(self) -> list[WorkflowInfo]:
        """The deployed workflows and the functions that workers publish, by name."""
        return self._transport.workflows(self._tenant)

    def schedules(self, tenant: str | None = None) -> list[ScheduleInfo]:
        """The schedules of the deployed workflows, by name."""
        return self._transport.schedules.all(tenant or self._tenant)

    def schedule(self, name: str, tenant: str | None = None) -> ScheduleHandle:
        """A deployed workflow's schedule, to pause, resume, trigger or backfill."""
        return ScheduleHandle(self._transport.schedules, name, tenant or self._tenant)

    def checkpoints(
        self, task_id: str | None = None, *, thread: str | None = None, tenant: str | None = None
    ) -> list[Checkpoint]:
        """The checkpoints of a graph step or of a named thread, oldest first."""
        if (task_id is None) == (thread is None):
            raise TypeError("Give either a step's task ID or a thread's name.")
        return self._transport.checkpoints(task_id, thread, tenant or self._tenant)

    def threads(self, prefix: str = "", tenant: str | None = None) -> list[ThreadHandle]:
        """The named threads of graphs, in the order of their names."""
        names = self._transport.threads(prefix, tenant or self._tenant)
        return [self.thread(name, tenant) for name in names]

    def thread(self, name: str | int, tenant: str | None = None) -> ThreadHandle:
        """A named thread of a graph. It need not exist yet."""
        if not str(name):
            raise InvalidInput([Problem("A thread's name cannot be empty.")])
        return ThreadHandle(self._transport, str(name), tenant or self._tenant)

    def create_api_key(
        self,
        name: str = "",
        *,
        scopes: Iterable[str] = USUAL_SCOPES,
        tenant: str | None = None,
        permissions: Iterable[str] = (),
        quota: Mapping[str, Any] | None = None,
    ) -> NewKey:
        """Make a key for the API. `quota` has `usd`, `tokens` and `per`. Raises `InvalidInput`."""
        terms = KeyTerms.of(
            name=name,
            scopes=granted(scopes),
            tenant=self._tenant if tenant is None else tenant,
            permissions=granted(permissions),
            quota=quota,
        )
        return self._transport.keys.issue(terms)

    def api_keys(self, tenant: str | None = None) -> list[KeyInfo]:
        """Oldest first, revoked ones included."""
        return self._transport.keys.all(tenant or self._tenant)

    def revoke_api_key(self, key: str) -> KeyInfo:
        """By its ID, its name, or the key itself. Raises `KeyNotFound`."""
        return self._transport.keys.revoke(key, self._tenant)

    def close(self) -> None:
        """Disconnect, as the end of a `with` block does."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_transport(settings: Settings) -> Transport:
    """Each is imported only when it is used, so that HTTP needs neither Celery nor redis-py."""
    if settings.url and settings.remote:
        from stretto.engine.client.remote.transport import Remote

        return Remote(settings.url, settings.api_key, settings.home)
    from stretto.engine.client.direct.transport import Direct
    from stretto.engine.runtime.services import Services

    return Direct(Services.connect(settings, PATIENCE))
