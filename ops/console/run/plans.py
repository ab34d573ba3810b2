"""What a planner proposed, and why it was asked again."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from stretto.compose.nodes import Plan
from stretto.engine.interpreter.positions import Frame, within
from stretto.ops.console.run.captions import source
from stretto.ops.console.run.trace import Trace
from stretto.ops.console.words import cause


class ReplanReason(NamedTuple):
    text: str
    #: The step that failed, or the planner's call whose plan was refused.
    path: str | None = None


def replan_reason(trace: Trace, frame: Frame) -> ReplanReason | None:
    node = frame.owner.node
    if frame.kind != "plan" or frame.number < 2 or not isinstance(node, Plan):
        return None
    earlier = frame.owner.enter("plan", frame.number - 1).path
    for step in trace.steps.values():
        # A failure deeper inside that ended the plan has failed one of its own steps too.
        is_own = within(step.path, earlier) and step.path[len(earlier) :].count("/") < 2
        if is_own and step.status == "failed" and (error := step.attempts[-1].error):
            return ReplanReason(cause(error), trace.troubles.culprit(error) or step.path)
    return ReplanReason(f"`{source(node.replan)}` held") if node.replan else None


def has_plan(trace: Trace, path: str) -> bool:
    """Whether a planner's latest call has stored a plan, which ran or was put to a person."""
    step = trace.steps.get(path)
    if step is None or not step.status:
        return False
    asked = (one.asked for one in (step.inside.questions if step.inside else ()))
    # What the first release archived tells of neither rounds nor questions.
    was_put = not trace.round_began or any(time >= trace.round_began for time in asked)
    return was_put or step.status in ("planned", "reused", "waiting")


def proposal(trace: Trace, path: str) -> Any:
    """The steps as the planner gave them, even if they were not allowed to run."""
    if path in trace.steps and (refused := trace.steps[path].detail.get("refused")):
        with suppress(ValueError):  # It may have been cut.
            return json.loads(refused)
        return refused
    text = trace.shape.stored_plan(path) if trace.shape and has_plan(trace, path) else None
    return json.loads(text) if text else None
