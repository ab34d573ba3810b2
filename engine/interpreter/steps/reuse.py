"""A retry or a fork walks its workflow from the start, reusing what positions came to before."""

from stretto.compose.nodes import SkillStep
from stretto.engine.failure import Failure, StepFailed
from stretto.engine.interpreter import walk
from stretto.engine.interpreter.moves import Move
from stretto.engine.interpreter.positions import Frame, Step
from stretto.engine.interpreter.steps import plan, replacement, skill, staleness
from stretto.engine.interpreter.strand import Strand


def reuse(strand: Strand, position: Step | Frame) -> Move:
    memo, name = strand.memo, position.skill
    failure = Failure(**memo["failure"]) if "failure" in memo else None
    if failure and not (failure.kind == "bad_plan" and isinstance(position, Frame)):
        raise StepFailed(failure)
    if isinstance(position, Step):
        staleness.check(strand, position)
    if name:
        skill.list_as_called(strand, name)
    if isinstance(position, Frame):
        if failure:
            return plan.refuse(strand, position, failure)
        return plan.enter(strand, position, strand.outline.plan(position.path), "reused")
    if isinstance(position.node, SkillStep):
        skill.precede(strand, position.node.skill)
        if "result" not in memo:
            return replacement.reuse(strand, position, position.node.skill)
    spread = memo.get("spread", False)
    if "given" in memo:  # For a fork of this run, which reads only its journal.
        strand.note(position.path, "given", memo["given"])
    return walk.finish(strand, position, memo["result"], memo.get("writes"), spread=spread)
