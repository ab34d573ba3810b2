"""Looking back on a run: its steps, its logs, its state and its graphs' checkpoints."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from stretto.compose.errors import InvalidInput, Problem
from stretto.engine.client.logs import LogLine
from stretto.engine.client.views import StepInfo
from stretto.engine.client.wire import MAX_STEPS_PAGE
from stretto.engine.graphs.checkpoint import Checkpoint
from stretto.ops.api.http.middleware import PREFIX
from stretto.ops.api.http.responses import JsonResponse
from stretto.ops.api.routes.bodies import InputSchemas
from stretto.ops.api.routes.dependencies import Cursor, Limit, Tenant, TheRuns
from stretto.ops.api.routes.runs import NOT_FOUND
from stretto.ops.api.service.paging import Page, number_in, page_of

router = APIRouter(prefix=PREFIX, tags=["runs"])
_AT = Query(description="A step's `id` or path.")


@router.get("/runs/{id}/steps", response_model=Page[StepInfo], responses=NOT_FOUND)
def list_steps(
    runs: TheRuns,
    id: str,
    cursor: Cursor = None,
    limit: Annotated[int, Query(ge=1, le=MAX_STEPS_PAGE)] = 1000,
) -> JsonResponse:
    """Every attempt that has ended, in the order they ended."""
    return JsonResponse(page_of(runs.steps(id), cursor, limit))


@router.get("/runs/{id}/logs", response_model=Page[LogLine], responses=NOT_FOUND)
def list_logs(
    runs: TheRuns,
    id: str,
    step: Annotated[
        str | None, Query(description="An `id`, a path or a skill, with the steps in it.")
    ] = None,
    after: Annotated[int, Query(ge=0, lt=10**15, description="The last line's `number`.")] = 0,
    cursor: Cursor = None,
    limit: Limit = 1000,
) -> JsonResponse:
    """What its steps and its children's have logged and printed. Only an admin gets tracebacks."""
    return JsonResponse(runs.logs(id, step, number_in(cursor) if cursor else after, limit))


@router.get(
    "/runs/{id}/state",
    response_model=dict[str, Any],
    response_description="The values, by state key.",
    responses=NOT_FOUND,
)
def get_state(runs: TheRuns, id: str, at: Annotated[str | None, _AT] = None) -> JsonResponse:
    """A run's state: as it is now, or just after a step."""
    return JsonResponse(runs.find(id).state(at))


@router.get("/runs/{id}/schema", response_model=InputSchemas, responses=NOT_FOUND)
def get_input_schemas(runs: TheRuns, id: str) -> JsonResponse:
    """The JSON Schemas of the inputs that the run's workflow declares."""
    return JsonResponse(InputSchemas(inputs=runs.find(id).input_schemas()))


@router.get("/runs/{id}/checkpoints", response_model=Page[Checkpoint], responses=NOT_FOUND)
def list_step_checkpoints(
    runs: TheRuns, id: str, at: Annotated[str, _AT], cursor: Cursor = None, limit: Limit = 50
) -> JsonResponse:
    """Those of a graph step, oldest first."""
    return JsonResponse(page_of(runs.find(id).checkpoints(at), cursor, limit))


@router.get("/checkpoints", response_model=Page[Checkpoint])
def list_checkpoints(
    runs: TheRuns,
    task_id: Annotated[str | None, Query(description="A graph step's `task_id`.")] = None,
    thread: Annotated[str | None, Query(description="A thread's name.")] = None,
    tenant: Tenant = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> JsonResponse:
    """Those of a graph step or of a named thread, oldest first."""
    if (task_id is None) == (thread is None):
        raise InvalidInput([Problem("Give either `task_id` or `thread`.", where="query")])
    return JsonResponse(page_of(runs.checkpoints(task_id, thread, tenant), cursor, limit))
