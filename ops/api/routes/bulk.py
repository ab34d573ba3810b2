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

_OUTCOME = (
    "`matched` counts the runs that fit, and `done` those that it was done to. By run ID, "
    "`skipped` says why there was nothing to do, and `failed` why it was refused."
)


class BulkBody(Body):
    """The filters are those of the list of runs. At least one is needed."""

    status: Text | None = None
    """Only runs with this status."""
    workflow: Text | None = None
    """Only runs of exactly this workflow."""
    tenant: Text | None = None
    """Only an administrator can name another's."""
    labels: dict[Text, Text] = Field({}, max_length=100)
    """Only runs with all of these values, by label name."""
    key: Text | None = None
    """Only runs with exactly this idempotency key."""
    key_contains: Text | None = None
    """A part of the key, in any case."""
    since: Text | None = None
    """The earliest submission: how long ago, as in `7d`, a date or an ISO time."""
    until: Text | None = None
    """Only runs submitted before this time, which is written like `since`."""
    attention: bool = False
    """Only those that need attention."""
    dry_run: bool = False
    """Only count."""
    cursor: Text | None = None
    """The `next` of the page before or, after a dry run, the `start` of its first page."""


@router.post("/{action}", response_model=BulkPage, response_description=_OUTCOME)
def act_on_runs(runs: TheRuns, action: BulkAction, body: BulkBody) -> JsonResponse:
    """Act on the next page of the submitted runs that fit, newest first. Children follow them.

    Repeat it with `next` as the `cursor`, until that is null. It needs the scope `read`, and what
    the action needs for one run. A request takes up to 200 runs, or counts up to 5,000.
    """
    selection = Selection.of(body.model_dump(exclude={"dry_run", "cursor"}))
    return JsonResponse(runs.bulk(action, selection, body.cursor, dry_run=body.dry_run))
