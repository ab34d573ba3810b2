"""What routes take from a request, other than its body."""

from typing import Annotated

from fastapi import Depends, Query, Request

from stretto.engine.client.wire import MAX_PAGE
from stretto.ops.api.access.caller import Caller
from stretto.ops.api.backend import ApiBackend
from stretto.ops.api.service.catalog import CatalogService
from stretto.ops.api.service.keys import KeyService
from stretto.ops.api.service.operations import OperationsService
from stretto.ops.api.service.runs import RunService
from stretto.ops.api.service.schedules import ScheduleService

# All are async, or FastAPI would run each on a thread.


async def _backend(request: Request) -> ApiBackend:
    backend: ApiBackend = request.app.state.backend
    return backend


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


TheBackend = Annotated[ApiBackend, Depends(_backend)]
TheCaller = Annotated[Caller, Depends(_caller)]


async def _runs(backend: TheBackend, caller: TheCaller) -> RunService:
    return RunService(backend.engine, caller)


async def _catalog(backend: TheBackend, caller: TheCaller) -> CatalogService:
    return CatalogService(backend.engine, caller)


async def _operations(backend: TheBackend, caller: TheCaller) -> OperationsService:
    return OperationsService(backend.engine, caller)


async def _schedules(backend: TheBackend, caller: TheCaller) -> ScheduleService:
    return ScheduleService(backend.engine, caller)


async def _keys(backend: TheBackend, caller: TheCaller) -> KeyService:
    return KeyService(backend.engine, caller)


TheRuns = Annotated[RunService, Depends(_runs)]
TheCatalog = Annotated[CatalogService, Depends(_catalog)]
TheOperations = Annotated[OperationsService, Depends(_operations)]
TheSchedules = Annotated[ScheduleService, Depends(_schedules)]
TheKeys = Annotated[KeyService, Depends(_keys)]

#: Printable, since a database may refuse anything else.
NAME = r"^[^\x00-\x1f]*$"

Cursor = Annotated[str | None, Query(pattern=NAME, description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="The most items on the page.")]
Tenant = Annotated[
    str | None, Query(pattern=NAME, description="Only an administrator can name another's.")
]
Name = Annotated[str | None, Query(pattern=NAME, description="Only runs with exactly this one.")]
When = Annotated[str | None, Query(description="How long ago, as in `7d`, a date or an ISO time.")]
Labels = Annotated[
    list[str] | None, Query(max_length=100, description="`NAME=VALUE`. It may repeat.")
]
