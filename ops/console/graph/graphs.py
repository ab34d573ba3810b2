"""The inside of a `graph` step: its nodes as they have run, a round at a time."""

from collections.abc import Sequence
from itertools import groupby

from stretto.ops.console.graph.context import MOST_STEPS, DrawingContext
from stretto.ops.console.graph.figures import Card, Figure, forked, framed, remark, single, stacked
from stretto.ops.console.run.inside import NodeVisit
from stretto.ops.console.run.progress import StepProgress
from stretto.ops.console.words import STATUSES

_MOST_BESIDE = 4


def with_nodes(context: DrawingContext, card: Card) -> Figure | None:
    """A step's card around its latest rounds, if it has any. Its details have subgraphs' too."""
    step = context.progress(card.path or "")
    if not (step and step.inside):
        return None
    visits = [one for one in step.inside.nodes if "/" not in one.name]
    rounds = [list(some) for _, some in groupby(visits, lambda one: one.round)]
    if not rounds:
        return None
    figures = context.some(
        [step.path] * len(rounds),
        MOST_STEPS // 4,
        ("round", "rounds"),
        lambda place: _round(context, step, rounds[place]),
        focus=len(rounds),
        beyond=(visits[0].round, 0),
    )
    return framed(card, stacked(figures))


def _round(context: DrawingContext, step: StepProgress, visits: Sequence[NodeVisit]) -> Figure:
    shown = sorted(visits, key=lambda one: one.status == "succeeded")[:_MOST_BESIDE]
    arms = [single(_card(context, step, one), "taken", "taken") for one in visits if one in shown]
    if len(visits) > len(arms):
        arms.append(remark(f"{len(visits) - len(arms):,} more", "taken", step.path))
    figure = arms[0] if len(arms) == 1 else forked(Card("step", "together", kind="parallel"), arms)
    figure.entry = figure.exit = "taken"
    return figure


def _card(context: DrawingContext, step: StepProgress, visit: NodeVisit) -> Card:
    context.cards += 1
    tools = ", ".join(dict.fromkeys(one["name"] or "a tool" for one in visit.tools))
    note = tools or "node" if visit.status in ("succeeded", "running") else STATUSES[visit.status]
    seconds = visit.seconds(context.now)
    return Card("step", visit.name, note, "graph", visit.status, step.path, seconds, is_part=True)
