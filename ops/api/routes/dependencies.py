"""What routes take from a request, other than its body."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Query, Request

from stretto.engine.client.direct.transport import Direct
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


def _for_caller(service: Callable[[Direct, Caller], object]) -> Any:
    async def make(backend: TheBackend, caller: TheCaller) -> object:
        return service(backend.engine, caller)

    return Depends(make)


TheRuns = Annotated[RunService, _for_caller(RunService)]
TheCatalog = Annotated[CatalogService, _for_caller(CatalogService)]
TheOperations = Annotated[OperationsService, _for_caller(OperationsService)]
TheSchedules = Annotated[ScheduleService, _for_caller(ScheduleService)]
TheKeys = Annotated[KeyService, _for_caller(KeyService)]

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
