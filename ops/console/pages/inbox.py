"""The questions that wait for a person."""

from contextlib import suppress

from fastapi import APIRouter, Response

from stretto.engine.errors import RunNotFound
from stretto.ops.api.routes.dependencies import TheRuns
from stretto.ops.api.service.paging import number_in
from stretto.ops.console.questions import QuestionForm
from stretto.ops.console.web.view import TheView, threaded

router = APIRouter()
_PAGE = 10


@router.get("/inbox")
@threaded
def show_inbox(view: TheView, runs: TheRuns, cursor: str = "") -> Response:
    # From a question and not from a count, so that none slips to the page before as others go.
    first = _place_in(cursor or "0")
    waiters = [one for one in view.backend.inbox.waiters(view.caller) if one[:3] >= first]
    page, rest = waiters[:_PAGE], waiters[_PAGE:]
    # The list may be a moment old, so each run says which of its questions are still open.
    open: dict[tuple[str, str], QuestionForm] = {}
    for id in {waiter.run for waiter in page}:
        with suppress(RunNotFound):
            run = runs.find(id)
            open |= {
                (id, question.step): QuestionForm(run, question) for question in run.questions()
            }
    asked = [open[one.run, one.step] for one in page if (one.run, one.step) in open]
    next = "-".join(map(str, rest[0][:3])) if rest else None
    return view.page("inbox.html", asked=asked, next=next, cursor=cursor)


def _place_in(cursor: str) -> tuple[int, str, str]:
    asked, run, step, *_ = *cursor.split("-", 2), "", ""
    return number_in(asked), run, step
