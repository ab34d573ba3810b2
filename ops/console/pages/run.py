"""One run."""

import hashlib
import time
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Response

from stretto.compose import nodes
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.views import RunInfo, Status
from stretto.engine.errors import StepNotFound
from stretto.engine.interpreter.positions import (
    CHOSEN,
    FUNCTION,
    Frame,
    Position,
    Step,
    awaited_around,
    frames,
)
from stretto.engine.ledger.records import task_id
from stretto.ops.api.routes.dependencies import Cursor, TheRuns
from stretto.ops.api.service.paging import number_in
from stretto.ops.api.service.runs import RunService
from stretto.ops.console.graph.context import DrawingContext
from stretto.ops.console.graph.drawing import draw
from stretto.ops.console.questions import QuestionForm
from stretto.ops.console.run import values
from stretto.ops.console.run.canvases import is_task
from stretto.ops.console.run.captions import caption_at
from stretto.ops.console.run.forks import changes_of
from stretto.ops.console.run.log_tail import LogTail
from stretto.ops.console.run.plans import proposal, replan_reason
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
        failed_step = _failed_step(info, trace)
        undos = (one.path for one in trace.troubles.undos.items[:1] if not one.child)
        telling = [*filter(None, [failed_step]), *undos]
        context = shape and DrawingContext(shape, trace, step, now, telling)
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
            failed_step=failed_step,
            planning=_planning(trace, position),
            changes=partial(changes_of, run),
            answer_to=partial(values.answer_to, run),
            asked=asked,
            unlisted=unlisted,
            receivers=trace.signals.wanted(info.waiting_for),
            chosen=step,
            scheduled_at=run.scheduled_at,
            logs=LogTail(view.caller, run, step),
            has_values=not ADDRESS.fullmatch(step),
            reads_state=_reads_state(position),
            step=progress,
            repeats=_branches(trace, step) if trace.is_function else _repeats(position),
            # Flower shows every tenant's steps.
            task_url=view.caller.is_operator and _task_url(view.site.flower_url, id, position),
            stamp=_stamp(id, step, moment, trace.round_began, has_past),
            parts=partial(values.of_step, run, step)
            if step
            else partial(values.of_run, run, info, has_past),
        )


@router.get("/runs/{id}/troubles")
@threaded
def list_troubles(
    view: TheView,
    runs: TheRuns,
    id: str,
    kind: Literal["failures", "undos", "signals"] = "failures",
    cursor: Cursor = None,
) -> Response:
    run = runs.find(id)
    info, first = run.info(), number_in(cursor or "0")
    with view.site.traces.read(run, info, run.has_past(), "", first) as reading:
        return view.page(
            "troubles.html",
            run=info,
            kind=kind,
            troubles=reading.trace.troubles,
            behind=reading.behind,
            pace=_PACE[Status.RUNNING] if reading.behind else _ENDED_PACE,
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
    if not info.error:
        return None
    name = info.error["step"].partition("/call/")[0]
    is_path = name and trace.shape and trace.shape.find(name)
    own = FUNCTION if trace.is_function else None
    return trace.troubles.culprit(info.error) or (name if is_path else own)


def _reads_state(position: Position | None) -> bool:
    """A function's steps read none, and a canvas's is only how its results are passed on."""
    return not (isinstance(position, Step) and (awaited_around(position) or is_task(position.node)))


def _planning(trace: Trace, position: Position | None) -> dict[str, Any]:
    """For a planner's call."""
    if not (isinstance(position, Frame) and position.kind in CHOSEN):
        return {"reason": None, "proposal": None}
    return {"reason": replan_reason(trace, position), "proposal": proposal(trace, position.path)}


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
