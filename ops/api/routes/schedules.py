"""Deployed workflows' schedules."""

from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Header

from stretto.engine.client.schedules import Backfill, ScheduleInfo
from stretto.engine.client.wire import RunDocument
from stretto.ops.api.http.middleware import PREFIX
from stretto.ops.api.http.openapi import problem
from stretto.ops.api.http.responses import JsonResponse
from stretto.ops.api.routes.bodies import Body, Text
from stretto.ops.api.routes.dependencies import (
    Cursor,
    Limit,
    Tenant,
    TheBackend,
    TheRuns,
    TheSchedules,
)
from stretto.ops.api.routes.runs import accepted, one_key
from stretto.ops.api.service.paging import Page, page_of

router = APIRouter(prefix=f"{PREFIX}/schedules", tags=["schedules"])
_NOT_FOUND: dict[int | str, dict[str, object]] = {404: problem("There is no such schedule.")}


class ScheduleBody(Body):
    tenant: Text | None = None
    """Only if the schedule is this tenant's."""


class TriggerBody(ScheduleBody):
    key: Text | None = None
    """In place of the header `Idempotency-Key`."""


class BackfillBody(ScheduleBody):
    since: Text
    """A date, an ISO time, or how long ago, as in `7d`. Without a zone, it is in the schedule's."""
    until: Text | None = None
    """The same, and itself left out. By default, now."""
    dry_run: bool = False
    """Only say which times would be started."""


@router.get("", response_model=Page[ScheduleInfo])
def list_schedules(
    schedules: TheSchedules, tenant: Tenant = None, cursor: Cursor = None, limit: Limit = 200
) -> JsonResponse:
    """Those whose runs the key can see, by name."""
    return JsonResponse(page_of(schedules.all(tenant), cursor, limit))


@router.get("/{name:path}", response_model=ScheduleInfo, responses=_NOT_FOUND)
def get_schedule(schedules: TheSchedules, name: str, tenant: Tenant = None) -> JsonResponse:
    """With its next times and its last runs."""
    return JsonResponse(schedules.info(name, tenant))


@router.post("/{name:path}/pause", response_model=ScheduleInfo, responses=_NOT_FOUND)
def pause_schedule(
    schedules: TheSchedules, name: str, body: ScheduleBody | None = None
) -> JsonResponse:
    """Start no run until it is resumed. It needs the scope `admin`."""
    return JsonResponse(schedules.pause(name, body.tenant if body else None))


@router.post("/{name:path}/resume", response_model=ScheduleInfo, responses=_NOT_FOUND)
def resume_schedule(
    schedules: TheSchedules, name: str, body: ScheduleBody | None = None
) -> JsonResponse:
    """Go on from its next time. It needs the scope `admin`."""
    return JsonResponse(schedules.resume(name, body.tenant if body else None))


@router.post(
    "/{name:path}/trigger", status_code=202, response_model=RunDocument, responses=_NOT_FOUND
)
def trigger_schedule(
    schedules: TheSchedules,
    runs: TheRuns,
    name: str,
    body: TriggerBody | None = None,
    idempotency_key: Annotated[
        str | None, Header(description="The same gives the same run.")
    ] = None,
) -> JsonResponse:
    """Start a run for the present moment. It needs the scope `admin`."""
    body = body or TriggerBody()
    id = schedules.trigger(name, body.tenant, one_key(idempotency_key, body.key)).id
    return accepted(runs.get(id))


@router.post("/{name:path}/backfill", response_model=Backfill, responses=_NOT_FOUND)
async def backfill_schedule(
    backend: TheBackend, schedules: TheSchedules, name: str, body: BackfillBody
) -> JsonResponse:
    """Start a run for each time in a period that has had none. It needs the scope `admin`.

    It is safe to repeat.
    """
    fill = partial(schedules.backfill, name, **body.model_dump())
    return JsonResponse(await to_thread.run_sync(fill, limiter=backend.slow))
