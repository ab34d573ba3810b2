"""`call`: another workflow as a child run, inside its parent's limits."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from stretto.compose.bundle import Source
from stretto.compose.catalog import Deployment
from stretto.compose.errors import InvalidInput, InvalidWorkflow
from stretto.compose.hints import nearest
from stretto.compose.inputs import bind_inputs
from stretto.compose.nodes import CallStep, Flow
from stretto.engine.calls.guards.recursion import too_deep
from stretto.engine.failure import CANCELLED, Failure, StepFailed
from stretto.engine.interpreter import walk
from stretto.engine.interpreter.functions.entries import RUN
from stretto.engine.interpreter.moves import Move, StartChild
from stretto.engine.interpreter.outline import Outline
from stretto.engine.interpreter.positions import Phase, Step
from stretto.engine.interpreter.program import Program
from stretto.engine.interpreter.programs import checked
from stretto.engine.interpreter.replay.children import child_id
from stretto.engine.interpreter.replay.past import Past
from stretto.engine.interpreter.replay.retry import Repetition
from stretto.engine.interpreter.starting import new_run
from stretto.engine.interpreter.steps import approval, staleness
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.records import Freedom, Header, budget


def start(
    strand: Strand,
    step: Step,
    node: CallStep,
    bind: Callable[[Flow, dict[str, Any]], dict[str, Any]] = bind_inputs,
) -> Move:
    parent = strand.outline
    id = child_id(parent.id, strand.claim.identity)
    # When its caller is retried, so is a child that had begun.
    past = Past.of(strand.outlines, id) if parent.header.round else None
    if parent.is_function:
        program, inputs = _look_up(strand, step, node, past)
        name = program.bundle.main
    else:
        program, found = (
            parent.program,
            parent.program.bundle.resolve(parent.header.flow, node.workflow),
        )
        assert found is not None, "checked before it ran"
        name, inputs = found, _inputs(strand, step, node)
    header = _header(strand, step, node, program, name, id)
    if header.depth > parent.header.max_depth:
        raise StepFailed(Failure("recursion", too_deep(parent.header.max_depth)))
    child = Outline(header, program)
    if past:
        staleness.check(strand, step)
    if given := staleness.digest(strand, step, inputs):
        strand.note(step.path, "given", given)
    try:
        bound = past.inputs() if past else bind(child.flow, inputs)
        run = new_run(child, bound, strand.ledger, strand.values)
    except (InvalidInput, ValueError) as error:
        raise StepFailed(Failure("bad_input", f"{node.workflow}: {error}")) from None
    run.parent, run.caller = parent.id, strand.claim.strand
    run.program = program.text if parent.is_function else None
    run.deadline = None if parent.freedom(step) else strand.claim.deadline
    if past:
        run = Repetition(past, header.repeats_tolerated).applied_to(run)
    return StartChild(Phase(step, "join"), run)


def join(strand: Strand, step: Step) -> Move:
    child, status, payload = (strand.claim.returned or "").split(" ", 2)
    strand.report["run"] = child
    if status == "succeeded":
        return walk.finish(strand, step, payload)
    if status == CANCELLED:
        raise StepFailed(Failure("failed", f"The child run {child} was cancelled."))
    failure = Failure(**json.loads(payload))
    # To its parent, a child that has spent its own limit is a step that failed.
    spent = None if failure.spent == child else failure.spent
    raise StepFailed(replace(failure, spent=spent, step=f"{step.name}/call/{failure.step}"))


def _look_up(
    strand: Strand, step: Step, node: CallStep, past: Past | None
) -> tuple[Program, dict[str, Any]]:
    """The program and inputs of a child of a workflow function, which pins none in advance."""
    catalog = strand.ledger.catalog.read().seen_by(strand.outline.header.tenant)
    inputs = strand.render_all(step, node.arguments)
    source: Source | Deployment | None = catalog.workflows.get(node.workflow)
    if node.workflow == RUN:
        pairs = strand.outline.flow.allowed_compositions
        rules = {} if pairs is None else {"allowed_compositions": sorted(map(list, pairs))}
        source, inputs = {"name": RUN, "steps": inputs["steps"], **rules}, inputs["state"]
    if past:
        return past.outline.program, inputs
    if source is None:
        hint = nearest(node.workflow, {*catalog.skills, *catalog.workflows})
        message = f"There is no skill or workflow '{node.workflow}'. {hint}"
        raise StepFailed(Failure("bad_input", message.strip()))
    try:
        program = checked(source, catalog, frozenset(inputs), base=None)
    except InvalidWorkflow as error:
        raise StepFailed(Failure("bad_input", str(error), type=type(error).__name__)) from None
    if approval.is_unseen(strand):
        bundle = program.bundle
        block = tuple(bundle.flows[bundle.main].nodes())
        used = approval.skills_in(bundle, bundle.main, block, set())
        approval.require(strand, step, used, {"workflow": node.workflow, "inputs": inputs})
    if strand.outline.rehearsed:
        program = Program.rehearsing(program.bundle, catalog)
    return program, inputs


def _header(
    strand: Strand, step: Step, node: CallStep, program: Program, flow: str, id: str
) -> Header:
    parent, above = strand.outline, strand.outline.header
    # The steps of a `flow.run` are a child only in how they are run.
    is_part = parent.is_function and node.workflow == RUN
    limits, depth = program.bundle.flows[flow].limits, parent.depth(step) + (not is_part)
    lineage = [*above.lineage, (above.id, "", bool(parent.freedom(step)))]

    def tighter(inherited: int, own: int | None, base: int = 0) -> int:
        return inherited if own is None else min(inherited, base + own)

    return replace(
        above,
        id=id,
        program=program.digest,
        flow=flow,
        budgets=[*above.budgets, (id, budget(limits.tokens, limits.usd))],
        max_depth=tighter(above.max_depth, limits.depth, depth),
        max_calls=tighter(above.max_calls, limits.calls),
        max_tool_calls=min({above.max_tool_calls, limits.calls} - {None}, default=None),  # type: ignore[type-var]
        max_repeats=tighter(above.max_repeats, limits.repeats),
        lineage=[(run, f"{at}{step.path}/call/", exempt) for run, at, exempt in lineage],
        depth=depth,
        chooser=parent.chooser(step),
        undoing=parent.freedom(step) is Freedom.ALL,
        timeout=strand.seconds(step, node.timeout),
        mailbox=(above.mailbox or above.id) if is_part else None,
        patches={},
        graft=None,
    )


def _inputs(strand: Strand, step: Step, node: CallStep) -> dict[str, Any]:
    """Like a skill's arguments: a required input that `with` leaves out is taken by name."""
    given = strand.render_all(step, node.arguments)
    return strand.by_name(step, strand.outline.implied(node)) | given
