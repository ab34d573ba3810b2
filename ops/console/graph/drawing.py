"""Turns a workflow, and what a run has made of it, into one figure.

A body that is repeated is drawn once, for one item or turn: the chosen one, the one that failed
the run or an undo, the first that failed, or else the first item and the latest turn.
"""

from dataclasses import dataclass

from stretto.compose import nodes
from stretto.engine.interpreter.positions import Frame, Step, within
from stretto.ops.console.graph import dags
from stretto.ops.console.graph.cards import entry_state, exit_state
from stretto.ops.console.graph.context import MOST_CARDS, MOST_STEPS, DrawingContext
from stretto.ops.console.graph.figures import (
    Card,
    Figure,
    FigureEdge,
    Label,
    Wire,
    beside,
    forked,
    framed,
    headed,
    network,
    remark,
    single,
    stacked,
)
from stretto.ops.console.graph.functions import function
from stretto.ops.console.graph.graphs import with_nodes
from stretto.ops.console.graph.plans import plans
from stretto.ops.console.graph.replacements import replacements
from stretto.ops.console.run import canvases
from stretto.ops.console.run.captions import caption, caption_at, source
from stretto.ops.console.run.progress import AHEAD, KEPT
from stretto.ops.phrases import count

#: Past this, only the branches or cases around the chosen or current step are drawn.
_MOST_BRANCHES = 8
_STRAIGHT = 1e4
_MARGIN = 20
_WIRE_ORDER = ("untaken", "pending", "", "taken")


@dataclass(frozen=True, slots=True)
class Drawing:
    width: float
    height: float
    #: In reading order, each with its middle and its top.
    cards: list[tuple[float, float, Card]]
    wires: list[tuple[float, float, Wire]]
    labels: list[tuple[float, float, Label]]


def draw(context: DrawingContext, *, ended: bool = False) -> Drawing:
    figure = _Drawer(context).workflow(ended)
    left, right, height = figure.box
    parts = list(figure.flat(left + _MARGIN, _MARGIN))
    wires = [(x, y, part) for x, y, part in parts if isinstance(part, Wire)]
    return Drawing(
        round(left + right + 2 * _MARGIN),
        round(height + 2 * _MARGIN),
        [(x, y, part) for x, y, part in parts if isinstance(part, Card)],
        sorted(wires, key=lambda placed: _WIRE_ORDER.index(placed[2].state)),
        [(x, y, part) for x, y, part in parts if isinstance(part, Label)],
    )


class _Drawer:
    def __init__(self, context: DrawingContext) -> None:
        self._context = context

    def workflow(self, ended: bool) -> Figure:
        context, root = self._context, self._context.shape.root
        main = self._block(root.enter("steps"), ended or bool(context.progress("fallback/0")))
        main = main if main.parts else remark("No steps", "")
        whole = self._rescued(root, main, "on any failure") if root.node.fallback else main
        bottom = max(y + part.height for _, y, part in whole.flat() if isinstance(part, Card))
        # Ways that meet below the last card need something to lead to.
        loose = whole.exit is not None and bottom < whole.box.height - 1
        return stacked([whole, remark("end", whole.exit or "")]) if loose else whole

    def _block(self, frame: Frame, dead: bool) -> Figure:
        every = [frame.step(index) for index in range(len(frame.block))]
        steps = [step for step in every if not canvases.only_keeps_a_value(step.node)] or every

        def one(place: int) -> Figure:
            nonlocal dead
            figure = self._step(steps[place], dead)
            dead = dead or figure.exit == "untaken"
            return figure

        paths = [step.path for step in steps]
        return stacked(self._context.some(paths, MOST_STEPS, ("step", "steps"), one))

    def _step(self, step: Step, dead: bool) -> Figure:
        context, node = self._context, step.node
        if canvases.is_aside(node):
            return self._block(step.enter("steps"), dead)
        is_function = isinstance(node, nodes.FunctionStep)
        named = caption_at(step.path, context.shape) if is_function else caption(node)
        card = context.card(named, step.path, dead)
        figure = None
        if context.cards < MOST_CARDS or within(context.chosen, step.path):
            figure = self._opened(step, card, card.status not in AHEAD)
        figure = figure or single(card)
        ends = figure.exit is not None and not isinstance(node, nodes.Fail)
        figure.entry, figure.exit = (
            entry_state(card.status),
            exit_state(card.status) if ends else None,
        )
        if node.undo:
            figure = beside(figure, self._block(step.enter("undo"), True), "undo")
        if errbacks := canvases.errbacks_of(step):
            return beside(figure, self._errbacks(errbacks), "errback")
        return figure if node.fallback is None else self._rescued(step, figure, "on failure")

    def _errbacks(self, parallel: Step) -> Figure:
        if len(parallel.node.blocks()) == 1:
            return self._block(parallel.enter("branch", 0), True)
        return self._step(parallel, True)

    def _opened(self, step: Step, card: Card, dead: bool) -> Figure | None:
        """A step with those inside it. None if it is only a card."""
        match node := step.node:
            case nodes.Parallel(branches=branches) if branches:
                return forked(card, self._branches(step, node, card, dead))
            case nodes.Match():
                return forked(card, self._cases(step, node, dead))
            case nodes.Steps(steps=steps) if steps:
                return framed(card, self._block(step.enter("steps"), dead))
            case nodes.Each(body=body) if body:
                return framed(card, self._item(step, card, dead))
            case nodes.While(body=body) if body:
                return framed(card, self._turn(step, node, dead))
            case nodes.FunctionStep():
                return framed(card, function(self._context))
            case nodes.Plan():
                return framed(card, plans(self._context, step, dead, self._block))
            case nodes.GraphStep():
                return with_nodes(self._context, card)
            case nodes.SkillStep() if self._context.passes(step):
                return framed(card, replacements(self._context, step, dead, self._block))
            case nodes.Dag() if dags.can_be_drawn(node):
                return framed(card, dags.dag(self._context, step, node, dead, self._block))
        return None

    def _arm(self, frame: Frame, dead: bool, taken: bool) -> Figure:
        """A branch or case. An empty one has no step to show whether it ran, so `taken` says."""
        arm = self._block(frame, dead)
        if not arm.parts:
            arm.entry = arm.exit = "taken" if taken else self._context.unreached(dead)
        return arm

    def _branches(self, step: Step, node: nodes.Parallel, card: Card, dead: bool) -> list[Figure]:
        frames = [step.enter("branch", number) for number in range(len(node.branches))]
        paths, taken = self._leads(step, "branch", len(frames)), entry_state(card.status) == "taken"

        def one(number: int) -> Figure:
            arm = self._arm(frames[number], dead, taken)
            if node.settles and any(map(canvases.is_aside, node.branches[number])):
                arm.label = "link"
            return arm

        return self._context.some(paths, _MOST_BRANCHES, ("branch", "branches"), one)

    def _cases(self, step: Step, node: nodes.Match, dead: bool) -> list[Figure]:
        known = self._context.progress(step.path)
        taken = known.detail.get("case") if known else None
        conditions = [*(source(case.when) for case in node.cases), "else"]

        def one(number: int) -> Figure:
            lost = dead or taken not in (None, number)
            arm = self._arm(step.enter("case", number), lost, taken == number)
            arm.label = conditions[number]
            return arm

        return self._context.some(
            self._leads(step, "case", len(conditions)), _MOST_BRANCHES, ("case", "cases"), one
        )

    def _leads(self, step: Step, kind: str, size: int) -> list[str]:
        """For each branch or case, the path of its first step, or of the chosen one in it."""
        chosen = self._context.chosen_pass(step)
        return [
            self._context.chosen if n == chosen else f"{step.path}/{kind}[{n}]/0"
            for n in range(size)
        ]

    def _rescued(self, step: Step, main: Figure, label: str) -> Figure:
        recovered = self._context.status(step.path) == "recovered"
        rescue = self._arm(step.enter("fallback"), True, recovered)
        if rescue.exit is None:
            return beside(main, rescue, label)
        edges = [FigureEdge(0, 2, main.exit, weight=_STRAIGHT)] if main.exit is not None else []
        edges += [
            FigureEdge(0, 1, rescue.entry, label, True),
            FigureEdge(1, 2, rescue.exit, rescue=True),
        ]
        figure = network([main, rescue, Figure()], edges, spine=True)
        figure.exit = main.exit or rescue.exit if rescue.entry == "untaken" else rescue.exit
        return figure

    def _item(self, step: Step, card: Card, dead: bool) -> Figure:
        context, items = self._context, card.items
        if (number := context.chosen_pass(step)) is None:
            failed = {*context.passes(step)}.intersection(items.failures(KEPT) if items else ())
            told = (context.pass_with(step, path) for path in context.telling)
            number = next((n for n in told if n in context.passes(step)), None)
            number = min(failed, default=0) if number is None else number
        frame = step.enter("each", number)
        context.shown.add(frame.path)
        body = self._block(frame, dead)
        return headed(f"item {number:,}", body) if items else body

    def _turn(self, step: Step, node: nodes.While, dead: bool) -> Figure:
        turns, number = self._context.passes(step), self._context.chosen_pass(step)
        number = max(turns, default=0) if number is None else number
        again = "taken" if len(turns) > 1 else self._context.unreached(dead)
        label = count(turns[-1] + 1, "turn") if turns else f"up to {node.max:,}"
        loop = network(
            [self._block(step.enter("turn", number), dead)], [FigureEdge(0, 0, again, label)]
        )
        return headed(f"turn {number + 1:,}", loop) if turns else loop
