"""The `skill` step: arguments from the state, one attempt, and what follows from how it went."""

import math
import random
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from stretto.compose.errors import ExpressionError
from stretto.compose.expressions import Template
from stretto.compose.nodes import Plan, SkillStep
from stretto.engine.calls.attempt import Attempt, CallSite, Replaced, Wait
from stretto.engine.calls.invoke import invoke, retry_delay
from stretto.engine.failure import Failure, StepFailed, failure_of
from stretto.engine.interpreter import positions, walk
from stretto.engine.interpreter.moves import Move, Postponed
from stretto.engine.interpreter.positions import Frame, Step
from stretto.engine.interpreter.state import SKILLS_CALLED
from stretto.engine.interpreter.steps import approval, replacement, staleness, task
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.records import Freedom, dump
from stretto.engine.ledger.threads import Thread
from stretto.skills.celery.task import TaskSkill
from stretto.skills.graphs.graph import Graph
from stretto.skills.options import Options
from stretto.skills.skill import Skill
from stretto.skills.updates import Update

_RETRIED = Failure("skill_error", "It asked to be retried.", type="Retry")


def run(strand: Strand, step: Step, node: SkillStep, thread: Thread | None = None) -> Move:
    skill = find(strand, node.skill, node.pool)
    if approval.is_unseen(strand) and skill.options.risk == "high":
        approval.require(
            strand, step, [skill.name], {"arguments": strand.render_all(step, node.arguments)}
        )
    options = skill.options
    if node.overrides:
        overrides = {name: strand.seconds(step, one) for name, one in node.overrides.items()}
        options = options.model_copy(update=overrides)
    result = call(strand, step, skill, options, node.arguments, thread)
    if not (step.setting.plans and _is_brought(strand, step, skill.name)):
        precede(strand, skill.name)
    if isinstance(result, Replaced) and isinstance(skill, TaskSkill):
        return replacement.begin(strand, step, skill, result.canvas)
    if isinstance(result, Update):
        writes = {name: [strand.store(value)] for name, value in result.values.items()}
        return walk.finish(strand, step, strand.store(result.values), writes, spread=True)
    return walk.finish(strand, step, strand.store(result))


def precede(strand: Strand, name: str) -> None:
    """The next skill directly follows this one."""
    if strand.outline.flow.allowed_compositions is not None:
        strand.cursor.previous = [name]


def list_as_called(strand: Strand, name: str) -> None:
    if strand.outline.header.flow in strand.outline.program.listing_skills:
        strand.state.write({SKILLS_CALLED: [dump(name)]})


def find(strand: Strand, name: str, pool: str | None = None) -> Skill:
    if skill := strand.worker.registry.skills.get(name):
        return skill
    published = strand.ledger.catalog.read().skills.get(name)
    raise hand_back(f"the skill '{name}'", pool or (published.pool if published else None))


def hand_back(what: str, pool: str | None = None) -> Postponed:
    """For another worker, as in a rolling deployment. The delay varies so that one gets a turn."""
    return Postponed(Wait(f"worker:{what}", delay=random.uniform(0.1, 0.6), pool=pool))


def call(
    strand: Strand,
    position: Step | Frame,
    skill: Skill,
    options: Options,
    templates: Mapping[str, Template],
    thread: Thread | None = None,
) -> Any:
    """The skill's result. Raises `Postponed` to try again, or `StepFailed`."""
    claim, cursor = strand.claim, strand.cursor
    if strand.attempt is None:
        if claim.lost and options.once:
            message = "Its worker was lost, and the skill is declared `once`."
            raise StepFailed(Failure("worker_lost", message))
        if claim.verdict == "timeout":
            strand.attempt = Attempt.killed(options.timeout)
        else:
            strand.attempt = _attempt(strand, position, skill, options, templates, thread)
    attempt = strand.attempt
    strand.report |= attempt.report
    cursor.unsure |= attempt.unsure

    if attempt.wait and attempt.resent and not strand.stop:
        cursor.resent = strand.store(attempt.resent)
        named = replace(attempt.failure or _RETRIED, step=positions.step_of(position).name)
        strand.emit(position, "retrying", error=walk.describe(named))
        raise Postponed(attempt.wait)
    if attempt.wait and not strand.stop:
        strand.emit(position, "waiting", reason=attempt.wait.reason)
        raise Postponed(attempt.wait)
    if failure := (attempt.wait and strand.stop) or attempt.failure:
        # After a timeout, as after a lost worker, a `once` skill may have done its work.
        retriable = attempt.retriable and not (options.once and attempt.unsure)
        if strand.stop or not retriable or cursor.failures >= options.retries:
            raise StepFailed(failure)
        named = replace(failure, step=positions.step_of(position).name)
        if not _wants_retry(strand, position, named):
            raise StepFailed(failure)
        cursor.failures += 1
        strand.emit(position, "retrying", error=walk.describe(named))
        raise Postponed(Wait("retry", _delay(position, options, cursor.failures), attempted=True))
    if attempt.given:
        strand.note(position.path, "given", attempt.given)
    list_as_called(strand, skill.name)
    return attempt.result


def _attempt(
    strand: Strand,
    position: Step | Frame,
    skill: Skill,
    options: Options,
    templates: Mapping[str, Template],
    thread: Thread | None,
) -> Attempt:
    given = arguments = _arguments(strand, position, skill, templates)
    message: dict[str, Any] = {}
    if isinstance(skill, TaskSkill):
        arguments, message = task.opened(strand, position, skill, given)
        if "time_limit" in message:
            options = options.model_copy(update={"timeout": message["time_limit"] or math.inf})
    attempt = invoke(_site(strand, position, skill, thread), skill, options, arguments, message)
    if isinstance(position, Step):
        attempt.given = staleness.digest(strand, position, given)
    return attempt


def _wants_retry(strand: Strand, position: Step | Frame, failure: Failure) -> bool:
    node = positions.step_of(position).node
    condition = node.retry_if if isinstance(node, SkillStep) else None
    try:
        return condition is None or strand.is_true(position, condition, error=failure.visible)
    except ExpressionError as error:
        # No event has the skill's own failure yet, so this one must not hide it.
        seen = failure.visible
        message = f"{error} `retry_if` was asked about {seen['type']}: {seen['message']}"
        raise StepFailed(
            replace(failure_of(error), message=message, traceback=failure.traceback)
        ) from None


def _delay(position: Step | Frame, options: Options, failures: int) -> float:
    node = positions.step_of(position).node
    if isinstance(node, SkillStep) and isinstance(node.backoff, tuple):
        return node.backoff[:failures][-1]
    return retry_delay(options, failures)


def _arguments(
    strand: Strand, position: Step | Frame, skill: Skill, templates: Mapping[str, Template]
) -> dict[str, Any]:
    planning = isinstance(position, Frame)
    defaults = {"error": None} if planning else {}
    given = strand.render_all(position, templates, **defaults) if templates else {}
    wanted = skill.implied(given)
    if planning:
        wanted |= {"error", "state"} & {*skill.signature.names} - given.keys()
    if not wanted:
        return given
    found = strand.by_name(position, wanted)
    if planning and "error" in wanted:
        found["error"] = strand.cursor.frames.get(position.path)
    if "state" in wanted and (planning or "state" not in found):
        found["state"] = strand.state.read(strand.state.names())
    # Sorted, since the order of a set differs between processes.
    return (dict(sorted(found.items())) if len(found) > 1 else found) | given


def _site(strand: Strand, position: Step | Frame, skill: Skill, thread: Thread | None) -> CallSite:
    outline, step = strand.outline, positions.step_of(position)
    freedom = outline.freedom(position)
    plans = _plans_around(step) if step.setting.plans else ()
    checks_plan = bool(plans) and _is_brought(strand, step, skill.name)
    previous = strand.cursor.previous
    checked = previous and position is step and freedom is not Freedom.ALL and not checks_plan
    return CallSite(
        worker=strand.worker,
        header=outline.header,
        fence=strand.fence,
        claim=strand.claim,
        freedom=freedom,
        depth=outline.depth(position),
        # A planner is chosen by the plans around it, not by its own.
        chooser=None if checks_plan else outline.chooser(step),
        among=plans[-1].among if plans else None,
        allowed=outline.flow.allowed_compositions,
        previous=previous if checked else (),
        thread=thread,
        names=[step.node.id] if step.node.id else (),
        run_graph=_bridge(skill) if isinstance(skill, Graph) else None,
    )


def _bridge(graph: Graph) -> Callable[..., Any]:
    from stretto.engine.graphs import bridge  # LangGraph is slow to import.

    return bridge.arun if graph.is_async else bridge.run


def _plans_around(step: Step) -> list[Plan]:
    """Outermost first, and without the `route` steps."""
    return [one.node for one in step.setting.plans if type(one.node) is Plan]


def _is_brought(strand: Strand, step: Step, name: str) -> bool:
    """Whether it is one of a planner's own checks, and so no choice of the plan's."""
    pins = strand.outline.program.pins
    return any(name in pins[plan.planner].brings for plan in _plans_around(step))
