"""One run."""

import hashlib
import time
from functools import partial

from fastapi import APIRouter, Response

from stretto.compose import nodes
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.views import RunInfo, Status
from stretto.engine.errors import StepNotFound
from stretto.engine.interpreter.positions import (
    CHOSEN,
    Frame,
    Position,
    Step,
    awaited_around,
    frames,
)
from stretto.engine.ledger.records import task_id
from stretto.ops.api.routes.dependencies import TheRuns
from stretto.ops.api.service.runs import RunService
from stretto.ops.console.graph.context import DrawingContext
from stretto.ops.console.graph.drawing import draw
from stretto.ops.console.questions import QuestionForm
from stretto.ops.console.run import values
from stretto.ops.console.run.captions import caption_at
from stretto.ops.console.run.log_tail import LogTail
from stretto.ops.console.run.stages import ADDRESS, address_of
from stretto.ops.console.run.timeline import Timeline
from stretto.ops.console.run.trace import Trace
from stretto.ops.console.web.urls import url
from stretto.ops.console.web.view import TheView, redirect, threaded

router = APIRouter()
_MOST_QUESTIONS = 3
#: Milliseconds between refreshes. An ended run may yet be retried.
_PACE = {Status.RUNNING: 300, Status.QUEUED: 500, Status.WAITING: 1000}
_ENDED_PACE = 5000


@router.get("/runs/{id}")
@threaded
def show_run(view: TheView, runs: TheRuns, id: str, step: str = "") -> Response:
    run = runs.find(id)
    info, has_past = run.info(), run.has_past()
    now = info.ended_at.timestamp() if info.ended_at else time.time()
    with view.site.traces.read(run, info, has_past, step) as reading:
        trace, shape = reading.trace, reading.trace.shape
        position = shape.find(step) if shape and step else None
        if step not in trace.steps and (first := trace.stages.first_step(step)):
            return redirect(url("runs", id, step=first))
        if step and not (_can_be_chosen(position) or step in trace.steps or reading.behind):
            raise StepNotFound(f"This run has no step {step!r:.80}.")
        ended = info.status.ended and not reading.behind
        context = shape and DrawingContext(shape, trace, step, now)
        drawing = context and draw(context, ended=ended)
        progress = trace.steps.get(step)
        moment = (progress and progress.status) if step else info.status.ended and info.status
        asked, unlisted = _questions(runs, run, trace) if not ended else ([], 0)
        return view.page(
            "run.html",
            run=info,
            has_past=has_past,
            now=now,
            pace=_PACE[Status.RUNNING] if reading.behind else _PACE.get(info.status, _ENDED_PACE),
            behind=reading.behind,
            trace=trace,
            drawing=drawing,
            timeline=Timeline.of(trace, context.shown if context else set(), step, now),
            caption_at=lambda path: caption_at(path, shape, trace.steps.get(path)),
            failed_step=_failed_step(info, trace),
            asked=asked,
            unlisted=unlisted,
            receivers=trace.signals.wanted(info.waiting_for)[:_MOST_QUESTIONS],
            chosen=step,
            logs=LogTail(view.caller, run, step),
            has_values=not ADDRESS.fullmatch(step),
            step=progress,
            repeats=_branches(trace, step) if trace.is_function else _repeats(position),
            task_url=_task_url(view.site.flower_url, id, position),
            stamp=_stamp(id, step, moment, trace.round_began, has_past),
            parts=partial(values.of_step, run, step)
            if step
            else partial(values.of_run, run, info, has_past),
        )


@router.get("/runs/{id}/pass")
@threaded
def show_pass(view: TheView, runs: TheRuns, id: str, of: str, kind: str, number: int) -> Response:
    """Leads to the first step of an item, turn, stage or branch. People count turns from 1."""
    runs.find(id)
    return redirect(url("runs", id, step=f"{of}/{kind}[{number - (kind == 'turn')}]/0"))


def _can_be_chosen(position: Position | None) -> bool:
    """Even if the run has not reached it."""
    if position and awaited_around(position):
        return False
    return isinstance(position, Step) or (isinstance(position, Frame) and position.kind in CHOSEN)


def _questions(runs: RunService, run: DirectRun, trace: Trace) -> tuple[list[QuestionForm], int]:
    """The first few, and how many more there are."""
    questions, found = run.questions(), []
    for question in questions[:_MOST_QUESTIONS]:
        if "/call/" not in question.step:
            found.append(QuestionForm(run, question))
        elif child := trace.askers.get(question.step):
            asked = QuestionForm.find(runs.find(child), question.step.rpartition("/call/")[2])
            found += [asked] if asked else []
    return found, len(questions[_MOST_QUESTIONS:])


def _failed_step(info: RunInfo, trace: Trace) -> str | None:
    """The path of the step that failed the run, which its error names by `id` or by path."""
    name = info.error["step"].partition("/call/")[0] if info.error else None
    failed = [one for one in trace.steps.values() if one.status == "failed"]
    return next(
        (one.path for one in failed if name and name in (one.path, one.label.get("id"))), None
    )


def _repeats(position: Position | None) -> list[tuple[str, str, int]]:
    """The fan-outs and loops that a step is, or is in: each one's path, kind and pass."""
    around = (
        [(one.owner.path, one.kind, one.number) for one in frames(position)] if position else []
    )
    if isinstance(position, Step) and isinstance(position.node, nodes.Each | nodes.While):
        around.insert(
            0, (position.path, "each" if isinstance(position.node, nodes.Each) else "turn", 0)
        )
    return [one for one in reversed(around) if one[1] in ("each", "turn")]


def _branches(trace: Trace, step: str) -> list[tuple[str, str, int]]:
    """As `_repeats`, for the folded stage that a function's step is, or is in."""
    place = trace.stages.place_of(step)
    return [(address_of(place.stage), "branch", place.branch or 0)] if place else []


def _task_url(flower: str | None, id: str, position: Position | None) -> str | None:
    if not flower or not position:
        return None
    # These have no task of their own, so the link leads to their first decision's.
    first = position.first() if isinstance(position, Step) else position
    return f"{flower.rstrip('/')}/task/{task_id(id, first.path)}"


def _stamp(*facts: object) -> str:
    return "v" + hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]
