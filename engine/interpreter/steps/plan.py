"""`plan`: calls the planner, checks its steps like a file, and enters them."""

from dataclasses import replace
from typing import Any

from stretto.compose import nodes
from stretto.compose.check import check_plan
from stretto.compose.errors import InvalidWorkflow
from stretto.compose.expressions import Template
from stretto.compose.nodes import Block, Each, Plan
from stretto.compose.parse import parse_steps
from stretto.engine.failure import Failure, StepFailed
from stretto.engine.interpreter import walk
from stretto.engine.interpreter.moves import Move
from stretto.engine.interpreter.positions import Frame, frames
from stretto.engine.interpreter.steps import approval, skill
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.records import dump, parse
from stretto.skills.updates import Update
from stretto.skills.values import to_json

#: A plan that is refused is not stored, so its event has so many characters of it.
_LONGEST_REFUSED = 20_000


def run(strand: Strand, frame: Frame, node: Plan) -> Move:
    if strand.cursor.asked:
        return resume(strand, frame)
    planner, outline = skill.find(strand, node.planner), strand.outline
    arguments = dict(node.arguments)
    if "among" in planner.signature.names:
        arguments.setdefault("among", Template.literal(list(node.among)))
    try:
        steps = skill.call(strand, frame, planner, planner.options, arguments)
    except StepFailed as error:
        if error.failure.kind == "recursion" and (last := strand.cursor.frames.get(frame.path)):
            message = f"{error.failure.message} The last plan failed: {last['message']}"
            raise StepFailed(Failure("recursion", message)) from None
        raise
    if isinstance(steps, Update):
        raise StepFailed(Failure("bad_output", "A planner must return steps, not an Update."))
    catalog = strand.ledger.catalog.read().seen_by(outline.header.tenant)
    brought = [name for name in outline.program.pins[node.planner].brings if name in catalog.skills]
    try:
        block = check_plan(
            steps,
            plan=replace(node, among=(*node.among, *brought)),
            bundle=outline.program.bundle,
            flow=outline.header.flow,
            catalog=catalog,
            known=strand.state.names(),
            items=_items(frame),
            bound=_built_in_names(strand, frame),
        )
    except InvalidWorkflow as error:
        failure = Failure("bad_plan", str(error), frame.owner.name, type(error).__name__)
        strand.report["refused"] = strand.worker.redactor.hide(to_json(steps))[:_LONGEST_REFUSED]
        return refuse(strand, frame, failure)
    return propose(strand, frame, block, steps)


def propose(strand: Strand, frame: Frame, block: Block, steps: Any) -> Move:
    strand.commit["plan"] = {"at": frame.path, "steps": dump(steps)}
    return _approved(strand, frame, block, steps)


def resume(strand: Strand, frame: Frame) -> Move:
    """After the answer to whether it may run."""
    stored = parse(strand.ledger.runs.plan(strand.outline.id, frame.path) or "[]")
    return _approved(strand, frame, parse_steps(stored), stored)


def refuse(strand: Strand, frame: Frame, failure: Failure) -> Move:
    strand.note(frame.path, "failure", failure)
    strand.emit(frame, "failed", error=failure.visible)
    return walk.replan(strand, frame, failure)


def enter(strand: Strand, frame: Frame, block: Block, status: str) -> Move:
    frame.block = block
    strand.commit["undoable"] = any(step.undo for step in nodes.walk(block))
    strand.emit(frame, status, steps=len(block), depth=strand.outline.depth(frame))
    return walk.descend(strand, frame)


def _items(frame: Frame) -> list[str]:
    """What the loops around it call their items."""
    loops = (one.owner.node for one in frames(frame) if one.kind == "each")
    return [loop.item for loop in loops if isinstance(loop, Each)]


def _built_in_names(strand: Strand, frame: Frame) -> list[str]:
    """`index` and `error`, where a frame gives them and no item further in has their name."""
    built_in = strand.locals(frame, wanted=())
    visible = strand.locals(frame, wanted=built_in)
    return [name for name, value in built_in.items() if visible[name] == value]


def _approved(strand: Strand, frame: Frame, block: Block, steps: Any) -> Move:
    """Enter a plan, once a person has approved any high-risk skill in it."""
    outline = strand.outline
    used = approval.skills_in(outline.program.bundle, outline.header.flow, block, set())
    approval.require(strand, frame, used, {"plan": steps})
    return enter(strand, frame, block, "planned")
