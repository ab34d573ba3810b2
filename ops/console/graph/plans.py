"""The inside of a `plan` or a `route`: each call of the planner, and the steps that it gave."""

from collections.abc import Callable

from stretto.compose import nodes
from stretto.engine.interpreter.positions import Frame, Step
from stretto.ops.console.graph.cards import entry_state, exit_state
from stretto.ops.console.graph.context import DrawingContext
from stretto.ops.console.graph.figures import Figure, FigureEdge, network, remark, single, stacked
from stretto.ops.console.run.captions import planner_caption
from stretto.ops.console.run.plans import has_plan, replan_reason
from stretto.ops.console.run.progress import AHEAD

_MOST_PLANS = 6


def plans(
    context: DrawingContext, step: Step, dead: bool, block: Callable[[Frame, bool], Figure]
) -> Figure:
    routes = isinstance(step.node, nodes.Route)
    numbers = context.passes(step) or [1]
    frames = [step.enter("route")] if routes else [step.enter("plan", n) for n in numbers]

    def one(place: int) -> Figure:
        frame = frames[place]
        card = context.card(planner_caption(frame), frame.path, dead)
        if context.trace and (reason := replan_reason(context.trace, frame)):
            card.hint = f"{card.title} plans again, after {reason.text}"
            card.note = (
                f"after {reason.text}" if card.status in ("planned", "running") else card.note
            )
        figures = [single(card, entry_state(card.status), exit_state(card.status))]
        if context.trace and has_plan(context.trace, frame.path):
            frame.block = context.shape.plan(frame.path)
        if frame.block:
            figures.append(block(frame, dead or frame is not frames[-1]))
        elif card.status in ("", *AHEAD):
            figures.append(
                remark("the skill it picks" if routes else "its plan", context.unreached(dead))
            )
        return stacked(figures)

    made = context.some([frame.path for frame in frames], _MOST_PLANS, ("plan", "plans"), one)
    return network(
        made, [FigureEdge(n, n + 1, "taken", "re-plan", True) for n in range(len(made) - 1)]
    )
