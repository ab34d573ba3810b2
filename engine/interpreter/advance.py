"""Takes the step at a strand's position, whatever its kind."""

from collections.abc import Callable, Mapping
from typing import Any

from stretto.compose import nodes
from stretto.engine.failure import STEP_ERRORS, Failure, StepFailed, failure_of
from stretto.engine.interpreter import rehearsal, undo, walk
from stretto.engine.interpreter.fans import Fan
from stretto.engine.interpreter.moves import End, Move, Postponed
from stretto.engine.interpreter.positions import AMEND, Frame, Phase, Step, awaited_around, step_of
from stretto.engine.interpreter.steps import (
    amending,
    ask,
    child,
    control,
    dag,
    fanout,
    graph,
    inheritance,
    plan,
    pledges,
    receive,
    reuse,
    route,
    skill,
    vertex,
)
from stretto.engine.interpreter.steps.function import activation
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.values import NULL

_STEPS: Mapping[type[nodes.Node], Callable[[Strand, Step, Any], Move]] = {
    nodes.SkillStep: skill.run,
    nodes.GraphStep: graph.run,
    nodes.Ask: ask.run,
    nodes.Receive: receive.run,
    nodes.FunctionStep: activation.start,
    nodes.SetStep: control.assign,
    nodes.ValueStep: control.value,
    nodes.Now: control.now,
    nodes.If: control.choose,
    nodes.Match: control.choose,
    nodes.Sleep: control.sleep,
    nodes.Fail: control.fail,
    nodes.Parallel: fanout.parallel,
    nodes.Each: fanout.each,
    nodes.Dag: dag.start,
    nodes.CallStep: child.start,
    # A list is a position only when it is empty.
    nodes.Steps: lambda strand, step, _: walk.finish(strand, step, NULL),
}
_FRAMES: Mapping[str, Callable[[Strand, Frame, Any], Move]] = {
    "turn": control.turn,
    "plan": plan.run,
    "route": route.run,
    "node": vertex.gate,
    "branch": lambda strand, frame, _: walk.descend(strand, frame),
    "each": lambda strand, frame, _: walk.descend(strand, frame),
}
_REHEARSED = {**_STEPS, **rehearsal.STEPS}, {**_FRAMES, **rehearsal.FRAMES}


def advance(strand: Strand, items: Fan | None = None) -> Move:
    """`items` is the fan-out that the strand is a branch of, if a lane has been reading it."""
    move, frame = _take(strand, items), strand.frame
    if isinstance(move, End) and frame and frame.kind == "node":
        assert isinstance(frame.owner.node, nodes.Dag)
        choose = rehearsal.choose if strand.outline.rehearsed else vertex.choose
        return vertex.depart(strand, frame, frame.owner.node, move, choose)
    if isinstance(move, End) and not frame and (alone := awaited_around(strand.position)):
        return activation.resume(strand, alone, move)
    return move


def _take(strand: Strand, items: Fan | None) -> Move:
    position = strand.position
    step = step_of(position)
    try:
        _need_reducers(strand)
        if strand.frame and not strand.begun:
            strand.begun = True
            _start_branch(strand, strand.frame, items)
        if isinstance(position, Phase):
            return _resume(strand, position)
        if strand.attempt is None:
            _admit(strand)
        if strand.memo.get("settled"):
            return reuse.reuse(strand, position)
        chosen = position.setting.plans or strand.outline.header.chooser
        if chosen and strand.attempt is None and not strand.outline.rehearsed:
            pledges.make(strand, position)
        steps, frames = _REHEARSED if strand.outline.rehearsed else (_STEPS, _FRAMES)
        if isinstance(position, Step):
            return steps[type(step.node)](strand, position, step.node)
        return frames[position.kind](strand, position, step.node)
    except Postponed as postponed:
        return postponed.move
    except STEP_ERRORS as error:
        failure = strand.failure = failure_of(error)
        unsure = strand.cursor.unsure or strand.claim.lost or strand.claim.verdict
        if unsure and isinstance(step.node, nodes.SkillStep) and position is step:
            undo.remember(strand, step)
        elif step.node.undo:
            strand.commit["unpledge"] = step.path
        # At its own frame a branch has no step yet, and its owner belongs to the parent.
        if strand.frame and strand.frame.path == position.path:
            return walk.fail(strand, strand.frame, failure)
        return walk.fail(strand, step, failure)


def _need_reducers(strand: Strand) -> None:
    for name in strand.outline.flow.reducers.values():
        if name not in strand.worker.registry.reducers:
            raise skill.hand_back(f"the reducer '{name}'")


def _start_branch(strand: Strand, frame: Frame, items: Fan | None) -> None:
    fan = items or Fan(strand, strand.claim.parent)
    if frame.kind == "each":
        strand.cursor.frames[frame.path] = fan.item(strand.claim.index)
    elif frame.kind == "undo":
        undo.restore(strand, fan.item(strand.claim.index))
    elif isinstance(frame.owner.node, nodes.Dag):
        inheritance.inherit(strand, frame, frame.owner.node, fan)


def _admit(strand: Strand) -> None:
    claim = strand.claim
    if strand.stop:
        raise StepFailed(strand.stop)
    if claim.exhausted:
        message = "The run's limit of steps is spent. Raise `limits.steps` if it needs more."
        raise StepFailed(Failure("quota", message, spent=claim.exhausted))
    if claim.verdict == "killer":
        message = f"Its worker was lost {claim.crashes} times while running it."
        raise StepFailed(Failure("worker_lost", message))


def _resume(strand: Strand, phase: Phase) -> Move:
    step, node = phase.owner, phase.owner.node
    if phase.name == AMEND:
        return amending.run(strand, phase)
    if phase.name == "undone":
        strand.commit["joined"] = True
        pending = strand.cursor.frames[phase.path]
        return walk.recover(strand, step, Failure(**pending["failure"]), pending["caught"])
    if phase.name == "wake":
        _admit(strand)
        return walk.finish(strand, step, NULL)
    if isinstance(node, nodes.CallStep):
        return child.join(strand, step)
    if isinstance(node, nodes.FunctionStep):
        return activation.join(strand, step)
    if isinstance(node, nodes.Dag):
        return dag.join(strand, phase, node)
    strand.commit["joined"] = True
    return fanout.join(strand, step)
