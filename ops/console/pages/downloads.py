"""The whole of what a page may have cut short, as JSON."""

from typing import Any

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from stretto.engine.errors import StepNotFound
from stretto.engine.interpreter.positions import within
from stretto.ops.api.http.responses import JsonResponse
from stretto.ops.api.routes.dependencies import TheRuns
from stretto.ops.api.service.redaction import event_for
from stretto.ops.console.questions import QuestionForm
from stretto.ops.console.run import values
from stretto.ops.console.web.view import TheView, slow

router = APIRouter(prefix="/runs/{id}")


@router.get("/values/{name}")
@slow
def download_value(view: TheView, runs: TheRuns, id: str, name: str, step: str = "") -> Response:
    run = runs.find(id)
    found = values.of_step(run, step) if step else values.of_run(run, run.info(), run.has_past())
    part = next((one for one in found if one.name == name), None)
    if part is None or part.absence:
        raise StepNotFound(part.absence if part else "There is no such value.")
    return _attachment(part.name, part.value)


@router.get("/events")
@slow
def download_events(view: TheView, runs: TheRuns, id: str, step: str) -> Response:
    """Those of a step, and of all inside it."""
    run = runs.find(id)
    if not run.has_past():
        return _attachment("attempts", [one for one in runs.steps(id) if within(one.path, step)])
    events = (one for one in run.events(follow=False) if one.step and within(one.step, step))
    return _attachment("events", [event_for(view.caller, one) for one in events])


@router.get("/question")
@slow
def download_question(view: TheView, runs: TheRuns, id: str, step: str) -> Response:
    if not (asked := QuestionForm.find(runs.find(id), step)):
        raise HTTPException(404, "That question is not open.")
    return _attachment("question", asked.question)


def _attachment(name: str, value: Any) -> Response:
    return JsonResponse(
        value, headers={"Content-Disposition": f'attachment; filename="{name}.json"'}
    )
