"""Acting on all the runs that fit some filters."""

from fastapi import APIRouter
from pydantic import Field

from stretto.engine.client.bulk import BulkAction, BulkPage
from stretto.engine.client.selection import Selection
from stretto.ops.api.http.middleware import PREFIX
from stretto.ops.api.http.responses import JsonResponse
from stretto.ops.api.routes.bodies import Body, Text
from stretto.ops.api.routes.dependencies import TheRuns

router = APIRouter(prefix=f"{PREFIX}/bulk", tags=["runs"])


class BulkBody(Body):
    """The filters are those of the list of runs. At least one is needed."""

    status: Text | None = None
    workflow: Text | None = None
    tenant: Text | None = None
    labels: dict[Text, Text] = Field({}, max_length=100)
    key: Text | None = None
    key_contains: Text | None = None
    since: Text | None = None
    until: Text | None = None
    attention: bool = False
    dry_run: bool = False
    """Only count."""
    cursor: Text | None = None
    """The `next` of the page before or, after a dry run, the `start` of its first page."""


@router.post("/{action}", response_model=BulkPage)
def act_on_runs(runs: TheRuns, action: BulkAction, body: BulkBody) -> JsonResponse:
    """Act on the next page of the submitted runs that fit, newest first. Children follow them.

    Repeat it with `next` as the `cursor`, until that is null. It needs the scope `read`, and what
    the action needs for one run. A request takes up to 200 runs, or counts up to 5,000.
    """
    selection = Selection.of(body.model_dump(exclude={"dry_run", "cursor"}))
    return JsonResponse(runs.bulk(action, selection, body.cursor, dry_run=body.dry_run))
