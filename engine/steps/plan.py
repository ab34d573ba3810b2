"""`plan`: calls the planner, checks its steps like a file, and enters them."""

from collections.abc import Iterator

from stretto.compose import nodes
from stretto.compose.catalog import Catalog
from stretto.compose.check import check_plan
from stretto.compose.errors import InvalidWorkflow
from stretto.compose.nodes import Block, CallStep, Plan, SkillStep
from stretto.engine.failure import Failure, StepFailed
from stretto.engine.ledger.records import dump
from stretto.engine.steps import skill, walk
from stretto.engine.steps.moves import Move
from stretto.engine.steps.positions import Frame
from stretto.engine.steps.strand import Strand
from stretto.skills.signals import Update


def run(strand: Strand, frame: Frame, node: Plan) -> Move:
    planner, outline = skill.find(strand, node.planner), strand.outline
    try:
        steps = skill.call(strand, frame, planner, planner.options, node.arguments)
    except StepFailed as error:
        if error.failure.kind == "recursion" and (last := strand.cursor.frames.get(frame.path)):
            message = f"{error.failure.message} The last plan failed: {last['message']}"
            raise StepFailed(Failure("recursion", message)) from None
        raise
    if isinstance(steps, Update):
        raise StepFailed(Failure("bad_output", "A planner must return steps, not an Update."))
    catalog = strand.services.catalog.read()
    known = [*strand.state.names(), *strand.locals(frame)]
    try:
        frame.block = check_plan(
            steps,
            plan=node,
            bundle=outline.program.bundle,
            flow=outline.header.flow,
            catalog=catalog,
            known=known,
        )
    except InvalidWorkflow as error:
        failure = Failure("bad_plan", str(error), frame.owner.name, type(error).__name__)
        strand.emit(frame, "failed", error=failure.visible)
        return walk.replan(strand, frame, failure)
    for name in _skills(strand, frame.block, outline.header.flow, set()):
        if _is_risky(catalog, name):
            message = f"The plan uses '{name}', a high-risk skill, and no one has approved it."
            raise StepFailed(Failure("permission", message))
    strand.commit["plan"] = {"at": frame.path, "steps": dump(steps)}
    strand.commit["undoable"] = any(step.undo for step in nodes.walk(frame.block))
    strand.emit(frame, "planned", steps=len(frame.block), depth=outline.depth(frame))
    return walk.descend(strand, frame)


def _is_risky(catalog: Catalog, name: str) -> bool:
    return name in catalog.skills and catalog.skills[name].risk == "high"


def _skills(strand: Strand, block: Block, flow: str, seen: set[str]) -> Iterator[str]:
    """The skills that some steps name, in the workflows that they call too."""
    bundle = strand.outline.program.bundle
    for node in nodes.walk(block):
        if isinstance(node, SkillStep | Plan):
            yield node.skill if isinstance(node, SkillStep) else node.planner
        elif isinstance(node, CallStep):
            called = bundle.resolve(flow, node.workflow)
            if called and called not in seen:
                seen.add(called)
                inner = bundle.flows[called]
                yield from _skills(strand, (*inner.steps, *(inner.fallback or ())), called, seen)
