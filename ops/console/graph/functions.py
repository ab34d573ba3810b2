"""The inside of a workflow function: the stages that its run has taken so far, and its undos."""

from collections.abc import Sequence

from stretto.engine.interpreter.positions import FUNCTION
from stretto.ops.console.graph.context import MOST_CARDS, MOST_STEPS, DrawingContext
from stretto.ops.console.graph.figures import (
    Card,
    Figure,
    beside,
    forked,
    framed,
    headed,
    remark,
    single,
    stacked,
)
from stretto.ops.console.graph.graphs import with_nodes
from stretto.ops.console.run.captions import caption_at
from stretto.ops.console.run.progress import AHEAD, KEPT
from stretto.ops.console.run.stages import MOST_BRANCHES, DrawnStage, StageRow, Stages, address_of

#: Of a branch that is beside others.
_MOST_IN_A_BRANCH = 10
_DEADLINES = {"succeeded": "The time ran out", "cancelled": "Not needed"}


def function(context: DrawingContext) -> Figure:
    if context.trace is None:
        return remark("the steps that it awaits", "")
    stages = context.trace.stages
    figures = _FunctionDrawer(context, stages).figures()
    over = context.status(FUNCTION) not in AHEAD
    return stacked(figures or [remark("No steps" if over else "No step yet", "")])


class _FunctionDrawer:
    """A function may go on after a step has failed, so every wire is one that was taken."""

    def __init__(self, context: DrawingContext, stages: Stages) -> None:
        self._context = context
        self._stages = stages
        self._chosen = stages.place_of(context.chosen)

    def figures(self) -> list[Figure]:
        stages = self._stages
        known = [one for _, one in sorted(stages.remembered.items()) if one.rows]
        figures = self._sequence(known) if known else []
        if stages.undos.paths:
            figures += [remark("It undoes its work", "taken"), self._row(stages.undos, MOST_STEPS)]
        if not self._chosen and stages.restarts > (known[-1].restarts if known else 0):
            figures.append(_restart(stages.restarts))
        return figures

    def _sequence(self, known: Sequence[DrawnStage]) -> list[Figure]:
        def one(place: int) -> Figure:
            stage, figure = known[place], self._stage(known[place])
            begins = known[place - 1].restarts if place else stage.restarts * (before > 0)
            return (
                stacked([_restart(stage.restarts), figure]) if stage.restarts > begins else figure
            )

        numbers, chosen = [stage.number for stage in known], self._chosen
        before = numbers[0] - (self._stages.first or 0)
        after = self._stages.last - max(self._stages.remembered)
        return self._context.some(
            [f"{address_of(number)}/0" for number in numbers],
            min(MOST_STEPS, MOST_CARDS // max(map(_size, known))),
            ("stage", "stages"),
            one,
            focus=numbers.index(chosen.stage) if chosen and chosen.stage in numbers else len(known),
            beyond=(before, after),
        )

    def _stage(self, stage: DrawnStage) -> Figure:
        branches = sorted(one for one in stage.rows if one is not None)
        rows = [stage.rows[None]] if None in stage.rows else []
        rows += [] if stage.is_folded else [stage.rows[number] for number in branches]
        most = MOST_STEPS if len(stage.rows) == 1 else _MOST_IN_A_BRANCH
        arms = [self._row(row, most) for row in rows]
        if stage.is_folded:
            arms.append(self._folded(stage, branches))
        if len(arms) == 1:
            return arms[0]
        return _passed(forked(Card("step", "together", kind="parallel"), arms))

    def _folded(self, stage: DrawnStage, branches: Sequence[int]) -> Figure:
        """Around one branch: the chosen one, the one that matters most, or else the first."""
        card, chosen = self._card(stage.fan.path), self._chosen
        if not branches:
            return _passed(single(card))
        number = min({*branches}.intersection(stage.items.failures(KEPT)), default=branches[0])
        told = (self._stages.place_of(path) for path in self._context.telling)
        places = (one for one in (chosen, *told) if one and one.stage == stage.number)
        number = next((one.branch for one in places if one.branch is not None), number)
        self._context.shown.update(stage.rows[number].paths)
        body = self._row(stage.rows[number], _MOST_IN_A_BRANCH)
        return _passed(framed(card, headed(f"branch {number:,}", body)))

    def _row(self, row: StageRow, most: int) -> Figure:
        deadlines = [path for path in row.paths if self._is_deadline(path)]
        steps = [path for path in row.paths if path not in deadlines]
        if not (steps and deadlines):
            return self._cards(row.paths, most, (row.before, row.after))
        main = self._cards(steps, most, (row.before, row.after))
        return beside(main, self._cards(deadlines, 1, (0, 0)), "within")

    def _cards(self, paths: Sequence[str], most: int, beyond: tuple[int, int]) -> Figure:
        chosen = self._context.chosen
        figures = self._context.some(
            paths,
            most,
            ("step", "steps"),
            lambda place: _passed(self._step(paths[place])),
            focus=paths.index(chosen) if chosen in paths else len(paths),
            beyond=beyond,
        )
        return _passed(stacked(figures))

    def _step(self, path: str) -> Figure:
        card = self._card(path)
        return with_nodes(self._context, card) or single(card)

    def _card(self, path: str) -> Card:
        context = self._context
        card = context.card(caption_at(path, context.shape, context.progress(path)), path, False)
        if self._is_deadline(path):
            card.note = _DEADLINES.get(card.status, card.note)
        return card

    def _is_deadline(self, path: str) -> bool:
        step = self._context.progress(path)
        return bool(step and step.detail.get("deadline"))


def _size(stage: DrawnStage) -> int:
    """About how many cards it takes."""
    sizes = sorted(min(len(row.paths), _MOST_IN_A_BRANCH) for row in stage.rows.values())
    return sum(sizes[-1 if stage.is_folded else -MOST_BRANCHES - 1 :])


def _restart(number: int) -> Figure:
    return remark(f"Restart {number:,}", "taken")


def _passed(figure: Figure) -> Figure:
    figure.entry = figure.exit = "taken"
    return figure
