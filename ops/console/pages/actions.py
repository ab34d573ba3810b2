"""What a person can do to a run."""

from fastapi import APIRouter, Response

from stretto.ops.api.access.caller import Scope
from stretto.ops.api.routes.dependencies import TheRuns
from stretto.ops.console.forms.reading import FormReader
from stretto.ops.console.questions import QuestionForm
from stretto.ops.console.web.urls import local_address, url
from stretto.ops.console.web.view import TheFields, TheView, redirect, threaded

router = APIRouter(prefix="/runs/{id}")


@router.post("/cancel")
@threaded
def cancel_run(view: TheView, runs: TheRuns, id: str) -> Response:
    cancelled, _ = runs.cancel(id)
    return redirect(url("runs", id, did="cancelled" if cancelled else "ended"))


@router.post("/retry")
@threaded
def retry_run(view: TheView, runs: TheRuns, id: str, tolerated: bool = False) -> Response:
    runs.retry(id, tolerated=tolerated)
    return redirect(url("runs", id, did="retried"))


@router.post("/delete")
@threaded
def delete_run(view: TheView, runs: TheRuns, id: str) -> Response:
    runs.delete(id)
    return redirect(url("runs", did="deleted", erased=id if runs.forks(id) else ""))


@router.post("/retry-undo")
@threaded
def retry_undos(view: TheView, runs: TheRuns, id: str) -> Response:
    runs.retry_undo(id)
    return redirect(url("runs", id, did="amending"))


@router.post("/dismiss")
@threaded
def dismiss_attention(view: TheView, runs: TheRuns, id: str) -> Response:
    runs.dismiss(id)
    return redirect(url("runs", id, did="dismissed"))


@router.post("/fork")
@threaded
def fork_run(view: TheView, runs: TheRuns, id: str, fields: TheFields) -> Response:
    with FormReader(fields) as form:
        state = form.mapping("state", "The state")
    return redirect(url("runs", runs.fork(id, fields.get("at", ""), state, None).id, did="forked"))


@router.post("/answer")
@threaded
def answer_question(view: TheView, runs: TheRuns, id: str, fields: TheFields) -> Response:
    run = runs.find(id, scope=Scope.ANSWER)
    open = (QuestionForm(run, one) for one in run.questions())
    counted = False
    if asked := next((one for one in open if one.stamp == fields.get("question")), None):
        counted, _ = runs.answer(id, asked.read(fields), asked.question.step)
        if not QuestionForm.find(run, asked.question.step):  # It may still wait for a quorum.
            view.backend.inbox.forget(id, asked.question.step)
    back = local_address(fields.get("back", "")).partition("?")[0]
    return redirect(f"{back}?did={'answered' if counted else 'late'}")


@router.post("/signal")
@threaded
def send_signal(view: TheView, runs: TheRuns, id: str, fields: TheFields) -> Response:
    with FormReader(fields) as form:
        value = form.json("value", "The value")
    kept, _ = runs.signal(id, fields.get("name", ""), value, fields.get("key") or None)
    back = local_address(fields.get("back", "")).partition("?")[0]
    return redirect(f"{back}?did={'signalled' if kept else 'unsent'}")
