"""What a run's steps have logged and printed."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from stretto.ops.api.routes.dependencies import TheRuns
from stretto.ops.console.run.log_tail import LogTail
from stretto.ops.console.web.view import TheView, threaded

router = APIRouter()
_PAGE = 500
#: Milliseconds between refreshes. An ended run may yet be retried.
_PACE, _ENDED_PACE = 1000, 5000


@router.get("/runs/{id}/logs")
@threaded
def show_logs(
    view: TheView,
    runs: TheRuns,
    id: str,
    step: str = "",
    before: Annotated[int | None, Query(ge=1)] = None,
) -> Response:
    run = runs.find(id)
    info = run.info()
    return view.page(
        "logs.html",
        run=info,
        logs=LogTail(view.caller, run, step, _PAGE, before),
        pace="" if before else _ENDED_PACE if info.status.ended else _PACE,
    )
