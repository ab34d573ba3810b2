"""The client for asyncio. Short calls go to a thread; a wait holds only a connection."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, Self, Unpack

from typing_extensions import TypeVar

from stretto.compose.builders import LimitOptions
from stretto.compose.bundle import Source
from stretto.compose.catalog import SkillInfo
from stretto.compose.labels import Labels
from stretto.engine.client.async_bulk import AsyncRunSet
from stretto.engine.client.client import Client
from stretto.engine.client.handle import RunHandle
from stretto.engine.client.keys import USUAL_SCOPES, KeyInfo, NewKey
from stretto.engine.client.logs import LogLine
from stretto.engine.client.order import Moment
from stretto.engine.client.run import DeleteResult, Run
from stretto.engine.client.schedules import Backfill, PastTime, ScheduleHandle, ScheduleInfo
from stretto.engine.client.selection import RunFilters
from stretto.engine.client.threads import ThreadHandle
from stretto.engine.client.views import (
    EventToken,
    Question,
    RunInfo,
    Status,
    StepInfo,
    WorkflowInfo,
)
from stretto.engine.client.wire import TOKEN_LIFETIME
from stretto.engine.graphs.checkpoint import Checkpoint
from stretto.engine.ledger.reports import Event
from stretto.skills.options import Duration

T_co = TypeVar("T_co", covariant=True, default=Any)
T = TypeVar("T", default=Any)


class AsyncRun(Generic[T_co]):
    """It has the methods of `Run`, to be awaited."""

    def __init__(self, run: Run[T_co]) -> None:
        assert isinstance(run, RunHandle)
        self.id = run.id
        self._run = run

    def __repr__(self) -> str:
        return f"<AsyncRun {self.id}>"

    @property
    async def scheduled_at(self) -> str | None:
        return await asyncio.to_thread(lambda: self._run.scheduled_at)

    async def status(self) -> Status:
        return await asyncio.to_thread(self._run.status)

    async def info(self) -> RunInfo:
        return await asyncio.to_thread(self._run.info)

    async def event_token(self, lifetime: Duration = TOKEN_LIFETIME) -> EventToken:
        return await asyncio.to_thread(self._run.event_token, lifetime)

    async def steps(self) -> list[StepInfo]:
        return await asyncio.to_thread(self._run.steps)

    async def logs(self, step: str | None = None, *, after: int = 0) -> list[LogLine]:
        return await asyncio.to_thread(self._run.logs, step, after=after)

    async def state(self, at: str | None = None) -> dict[str, Any]:
        return await asyncio.to_thread(self._run.state, at)

    async def questions(self) -> list[Question]:
        return await asyncio.to_thread(self._run.questions)

    async def answer(
        self,
        value: Any,
        question: str | Question | None = None,
        *,
        by: str | None = None,
        roles: Iterable[str] = (),
    ) -> bool:
        return await asyncio.to_thread(self._run.answer, value, question, by=by, roles=roles)

    async def signal(self, name: str, value: Any = None, key: str | None = None) -> bool:
        return await asyncio.to_thread(self._run.signal, name, value, key)

    async def retry(self, *, tolerated: bool = False) -> Self:
        await asyncio.to_thread(self._run.retry, tolerated=tolerated)
        return self

    async def retry_undo(self) -> Self:
        await asyncio.to_thread(self._run.retry_undo)
        return self

    async def dismiss(self) -> Self:
        await asyncio.to_thread(self._run.dismiss)
        return self

    async def fork(
        self, at: str, state: Mapping[str, Any] | None = None, *, checkpoint: str | None = None
    ) -> "AsyncRun[T_co]":
        return AsyncRun(await asyncio.to_thread(self._run.fork, at, state, checkpoint=checkpoint))

    async def checkpoints(self, at: str) -> list[Checkpoint]:
        return await asyncio.to_thread(self._run.checkpoints, at)

    async def cancel(self) -> bool:
        return await asyncio.to_thread(self._run.cancel)

    async def delete(self) -> DeleteResult:
        return await asyncio.to_thread(self._run.delete)

    async def result(self, timeout: Duration | None = None) -> T_co:
        result: T_co = await self._run.result_async(timeout)
        return result

    def events(self, after: str | None = None, *, follow: bool = True) -> AsyncIterator[Event]:
        return self._run.events_async(after, follow)


class AsyncThread:
    """Mirrors `ThreadHandle`."""

    def __init__(self, thread: ThreadHandle) -> None:
        self.name = thread.name
        self._thread = thread

    async def state(self) -> dict[str, Any]:
        return await asyncio.to_thread(self._thread.state)

    async def update(
        self,
        values: Mapping[str, Any],
        *,
        permissions: Iterable[str] = (),
        timeout: Duration | None = None,
    ) -> dict[str, Any]:
        return await asyncio.to_thread(
            self._thread.update, values, permissions=permissions, timeout=timeout
        )

    async def delete(self) -> bool:
        return await asyncio.to_thread(self._thread.delete)


class AsyncSchedule:
    """Mirrors `ScheduleHandle`."""

    def __init__(self, schedule: ScheduleHandle) -> None:
        self.name = schedule.name
        self._schedule = schedule

    async def info(self) -> ScheduleInfo:
        return await asyncio.to_thread(self._schedule.info)

    async def pause(self) -> ScheduleInfo:
        return await asyncio.to_thread(self._schedule.pause)

    async def resume(self) -> ScheduleInfo:
        return await asyncio.to_thread(self._schedule.resume)

    async def trigger(self, key: str | None = None) -> AsyncRun:
        return AsyncRun(await asyncio.to_thread(self._schedule.trigger, key))

    async def backfill(
        self,
        since: PastTime,
        until: PastTime | None = None,
        *,
        dry_run: bool = False,
        progress: Callable[[int, int], object] | None = None,
    ) -> Backfill:
        return await asyncio.to_thread(
            self._schedule.backfill, since, until, dry_run=dry_run, progress=progress
        )


class AsyncClient:
    """It has the methods of `Client`, to be awaited."""

    def __init__(
        self, url: str | None = None, *, tenant: str | None = None, api_key: str | None = None
    ) -> None:
        self._client = Client(url, tenant=tenant, api_key=api_key)

    @property
    def url(self) -> str:
        return self._client.url

    async def submit(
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
    ) -> AsyncRun[T]:
        run = await asyncio.to_thread(
            self._client.submit,
            workflow,
            inputs,
            key=key,
            tenant=tenant,
            permissions=permissions,
            at=at,
            priority=priority,
            limits=limits,
            labels=labels,
        )
        return AsyncRun(run)

    async def get(
        self, id: str | None = None, *, key: str | None = None, tenant: str | None = None
    ) -> AsyncRun:
        return AsyncRun(await asyncio.to_thread(self._client.get, id, key=key, tenant=tenant))

    async def runs(
        self, *, limit: int = 50, before: RunInfo | str | None = None, **filters: Unpack[RunFilters]
    ) -> list[RunInfo]:
        return await asyncio.to_thread(self._client.runs, limit=limit, before=before, **filters)

    def matching(self, **filters: Unpack[RunFilters]) -> AsyncRunSet:
        return AsyncRunSet(self._client.matching(**filters))

    async def skills(self) -> list[SkillInfo]:
        return await asyncio.to_thread(self._client.skills)

    async def deploy(
        self,
        workflow: Source | Callable[..., Any],
        *,
        tenant: str | None = None,
        permissions: Iterable[str] = (),
    ) -> WorkflowInfo:
        return await asyncio.to_thread(
            self._client.deploy, workflow, tenant=tenant, permissions=permissions
        )

    async def undeploy(self, name: str) -> bool:
        return await asyncio.to_thread(self._client.undeploy, name)

    async def workflows(self) -> list[WorkflowInfo]:
        return await asyncio.to_thread(self._client.workflows)

    async def schedules(self, tenant: str | None = None) -> list[ScheduleInfo]:
        return await asyncio.to_thread(self._client.schedules, tenant)

    def schedule(self, name: str, tenant: str | None = None) -> AsyncSchedule:
        return AsyncSchedule(self._client.schedule(name, tenant))

    async def checkpoints(
        self, task_id: str | None = None, *, thread: str | None = None, tenant: str | None = None
    ) -> list[Checkpoint]:
        return await asyncio.to_thread(
            self._client.checkpoints, task_id, thread=thread, tenant=tenant
        )

    async def threads(self, prefix: str = "", tenant: str | None = None) -> list[AsyncThread]:
        return list(map(AsyncThread, await asyncio.to_thread(self._client.threads, prefix, tenant)))

    def thread(self, name: str | int, tenant: str | None = None) -> AsyncThread:
        return AsyncThread(self._client.thread(name, tenant))

    async def create_api_key(
        self,
        name: str = "",
        *,
        scopes: Iterable[str] = USUAL_SCOPES,
        tenant: str | None = None,
        permissions: Iterable[str] = (),
        quota: Mapping[str, Any] | None = None,
    ) -> NewKey:
        return await asyncio.to_thread(
            self._client.create_api_key,
            name,
            scopes=scopes,
            tenant=tenant,
            permissions=permissions,
            quota=quota,
        )

    async def api_keys(self, tenant: str | None = None) -> list[KeyInfo]:
        return await asyncio.to_thread(self._client.api_keys, tenant)

    async def revoke_api_key(self, key: str) -> KeyInfo:
        return await asyncio.to_thread(self._client.revoke_api_key, key)

    async def close(self) -> None:
        await asyncio.to_thread(self._client.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
