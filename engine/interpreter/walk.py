"""Finds a strand's next position after a step has finished or failed."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from stretto.compose.nodes import Plan
from stretto.engine.failure import CANCELLED, STEP_ERRORS, Failure, failure_of
from stretto.engine.interpreter import undo
from stretto.engine.interpreter.moves import End, Go, Move
from stretto.engine.interpreter.positions import STRANDS, Frame, Phase, Position, Step, step_of
from stretto.engine.interpreter.state import Writes
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.records import dump
from stretto.engine.ledger.values import NULL, Ref


def go(strand: Strand, to: Position) -> Move:
    if not strand.stop:
        return Go(to)
    # Nothing of `to` has begun, so unwinding starts outside it.
    return _unwind(strand, to if isinstance(to, Frame) else step_of(to).frame, strand.stop)


def descend(strand: Strand, frame: Frame) -> Move:
    """Begin a frame that has been decided on."""
    return go(strand, frame.step(0).first()) if frame.block else leave(strand, frame, NULL)


def finish(
    strand: Strand,
    step: Step,
    result: Ref,
    writes: Writes | None = None,
    *,
    spread: bool = False,
    fallback: Frame | None = None,
) -> Move:
    """Record a step's result, and move on.

    `writes` are made with it: if `spread`, in place of the write to the step's own key.
    `fallback` is the frame that gave the result, if the step itself failed.
    """
    node = step.node
    if step.frame is None:
        return _conclude(strand, step, result, fallback)
    if strand.outline.is_function:  # The result is the function's, and goes into no state.
        writes, spread = None, True
    into = None if spread else node.target or step.skill
    try:
        if node.outputs:
            writes = (writes or {}) | strand.outputs(step, result)
        every: Mapping[str, list[Ref]] = writes or {}
        if into:
            every = {**every, into: [*every.get(into, ()), result]}
        strand.state.write(every)
    except STEP_ERRORS as error:
        if not fallback:
            undo.remember(strand, step)  # The work was done, though its result is refused.
        return fail(strand, fallback or step, failure_of(error))
    journal = ["result", result, "into", into or ""]
    if writes:
        journal += ["writes", dump({key: strand.values.bundle(one) for key, one in writes.items()})]
    patch = strand.outline.header.patches.get(step.path)
    if outright := strand.state.folded | (_apply(strand, patch) if patch else {}):
        journal += ["outright", dump(outright)]
    if not fallback:
        undo.remember(strand, step)
    reused = "result" in strand.memo and step is strand.position
    strand.emit(step, "recovered" if fallback else "reused" if reused else "succeeded", *journal)

    frame, owner = step.frame, step.frame.owner
    if frame.kind == "plan" and isinstance(owner.node, Plan) and owner.node.replan:
        try:
            if strand.is_true(step, owner.node.replan):
                return replan(strand, frame, None)
        except STEP_ERRORS as error:
            return fail(strand, owner, failure_of(error))
    sibling = step.sibling()
    return go(strand, sibling.first()) if sibling else leave(strand, frame, result)


def _apply(strand: Strand, patch: dict[str, Ref]) -> dict[str, Ref]:
    """Make the changes that a fork asked for after a step."""
    state = strand.state
    for name, ref in patch.items():
        if name in state.reducers:
            state.seed({name: strand.values.load(ref)})
        else:
            state.write({name: [ref]})  # So that it goes on to the join, like any write.
    return patch


def leave(strand: Strand, frame: Frame, result: Ref) -> Move:
    """Move on from the end of a frame."""
    if frame.kind in STRANDS:
        return End(result)
    if frame.kind == "turn":
        turn = frame.owner.enter("turn", frame.number + 1)
        strand.cursor.frames[turn.path] = result
        return go(strand, turn)
    return finish(strand, frame.owner, result, fallback=frame if frame.kind == "fallback" else None)


def replan(strand: Strand, frame: Frame, failure: Failure | None) -> Move:
    deeper = frame.owner.enter("plan", frame.number + 1)
    strand.cursor.frames[deeper.path] = failure and failure.visible
    return go(strand, deeper)


def _conclude(strand: Strand, root: Step, result: Ref, fallback: Frame | None) -> Move:
    if strand.stop:
        return _unwind(strand, fallback or root, strand.stop)
    output = strand.outline.flow.output
    try:
        return End(strand.store(strand.render(root, output)) if output else result)
    except STEP_ERRORS as error:
        return _unwind(strand, fallback or root, replace(failure_of(error), step="output"))


def fail(strand: Strand, place: Step | Frame, failure: Failure) -> Move:
    """Fail a step, or a fallback, and find what catches the failure."""
    failure = strand.stop or failure
    if not failure.step:
        failure = replace(failure, step=step_of(place).name)
    if place is step_of(at := strand.position):
        strand.note((at.owner if isinstance(at, Phase) else at).path, "failure", failure)
    return _unwind(strand, place, failure)


def _unwind(strand: Strand, place: Step | Frame | None, failure: Failure) -> Move:
    if strand.stop:
        strand.stop, strand.commit["stopped"] = None, True
    place = place or strand.outline.root
    while True:
        catches = True
        if isinstance(place, Frame):
            if place.kind in STRANDS:
                return End(failure=failure)
            hopeless = failure.passes_fallbacks or failure.kind == "recursion"
            if place.kind == "plan" and not hopeless:
                return replan(strand, place, failure)
            catches, place = place.kind != "fallback", place.owner
        if catches and place.frame:
            status = CANCELLED if failure.kind == CANCELLED else "failed"
            strand.emit(place, status, error=describe(failure, place.name == failure.step))
        catches = catches and _catches(strand, place, failure)
        if catches or place.frame is None:
            strand.commit["untimed"] = place.frame is None
            pending = {"failure": asdict(failure), "caught": catches}
            return undo.begin(strand, place, pending) or recover(strand, place, failure, catches)
        place = place.frame


def _catches(strand: Strand, step: Step, failure: Failure) -> bool:
    if step.node.fallback is None:
        return False
    own_limit = step.frame is None and failure.spent == strand.outline.id
    return own_limit or not failure.passes_fallbacks


def recover(strand: Strand, step: Step, failure: Failure, caught: bool) -> Move:
    """Once the work inside a step is undone: run its fallback, or end the run."""
    if not caught:
        cancelled = strand.stop and strand.stop.kind == CANCELLED
        return End(failure=strand.stop if cancelled else failure)
    fallback = step.enter("fallback")
    strand.cursor.frames[fallback.path] = failure.for_fallback
    return descend(strand, fallback)


def describe(failure: Failure, origin: bool = True) -> dict[str, str]:
    """For an event. Only the step that raised it shows the traceback."""
    traceback = {"traceback": failure.traceback} if origin and failure.traceback else {}
    return failure.visible | traceback
