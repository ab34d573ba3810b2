"""For operators: the pools, the audit, health and metrics."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.responses import PlainTextResponse

from stretto.engine.client.selection import read_labels
from stretto.engine.ledger.pools import PoolInfo
from stretto.ops.api.http.middleware import PREFIX
from stretto.ops.api.http.openapi import problem
from stretto.ops.api.http.responses import JsonResponse
from stretto.ops.api.routes.bodies import AffectedWorkers, Drain, Health, Resize
from stretto.ops.api.routes.dependencies import (
    NAME,
    Cursor,
    Labels,
    Limit,
    Name,
    Tenant,
    TheBackend,
    TheOperations,
    When,
)
from stretto.ops.api.service.paging import Page, page_of
from stretto.ops.audit.figures import AuditReport

router = APIRouter(tags=["operations"])
_NO_WORKER = problem("The pool has no such worker.")


@router.get(f"{PREFIX}/pools", response_model=Page[PoolInfo])
def list_pools(
    operations: TheOperations, cursor: Cursor = None, limit: Limit = 200
) -> JsonResponse:
    """Every pool that has a worker or has had work, by name."""
    return JsonResponse(page_of(operations.pools(), cursor, limit))


@router.post(
    PREFIX + "/pools/{name}/resize", response_model=AffectedWorkers, responses={409: _NO_WORKER}
)
async def resize_pool(
    backend: TheBackend, operations: TheOperations, name: str, body: Resize
) -> JsonResponse:
    """Change the slots of each of a pool's workers. It needs an admin key with no tenant."""
    names = await to_thread.run_sync(operations.resize, name, body.slots, limiter=backend.slow)
    return JsonResponse(AffectedWorkers(workers=names))


@router.post(
    PREFIX + "/pools/{name}/drain", response_model=AffectedWorkers, responses={409: _NO_WORKER}
)
async def drain_pool(
    backend: TheBackend, operations: TheOperations, name: str, body: Drain | None = None
) -> JsonResponse:
    """Have workers finish their steps, take no more, and exit.

    It needs an admin key with no tenant.
    """
    worker = body.worker if body else None
    names = await to_thread.run_sync(operations.drain, name, worker, limiter=backend.slow)
    return JsonResponse(AffectedWorkers(workers=names))


@router.get(f"{PREFIX}/audit", response_model=AuditReport)
async def get_audit(
    backend: TheBackend,
    operations: TheOperations,
    since: When = None,
    until: When = None,
    workflow: Name = None,
    tenant: Tenant = None,
    label: Labels = None,
    group_by: Annotated[str | None, Query(pattern=NAME, description="A label's name.")] = None,
) -> JsonResponse:
    """The report of `chain_audit`, on the runs that the key can see."""
    filters = since, until, workflow, tenant, read_labels(label or ()), group_by
    return JsonResponse(await to_thread.run_sync(operations.audit, *filters, limiter=backend.slow))


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", response_model=Health, responses={503: problem("Redis does not answer.")})
async def get_health(backend: TheBackend) -> JsonResponse:
    """Whether the server can reach Redis. It needs no key."""
    await backend.ledger.ping()
    return JsonResponse(Health(status="ok"))


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    response_description="In Prometheus's text format.",
)
def get_metrics(request: Request) -> Response:
    """For Prometheus. It names no tenant, workflow or run, and needs no key."""
    return Response(request.app.state.metrics.text(), media_type=CONTENT_TYPE_LATEST)
