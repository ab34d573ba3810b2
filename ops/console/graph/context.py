"""What a drawing knows of its run, and which part of something large it shows."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from stretto.engine.archive.shape import Shape
from stretto.engine.interpreter.positions import Step, within
from stretto.ops.console.graph.cards import card_of
from stretto.ops.console.graph.figures import Card, Figure, remark
from stretto.ops.console.run.captions import Caption
from stretto.ops.console.run.progress import StepProgress
from stretto.ops.console.run.trace import Trace

#: Past this, only the part around the chosen or current step is drawn.
MOST_STEPS = 60
#: Past this, a step that holds others is drawn closed, unless it holds the chosen one.
MOST_CARDS = 500


@dataclass(slots=True)
class DrawingContext:
    """Where a method takes `dead`, that says that the run can no longer get there."""

    shape: Shape
    #: None for a workflow that is drawn without a run.
    trace: Trace | None = None
    #: The path of the step that the reader has chosen.
    chosen: str = ""
    now: float = 0
    #: The paths of the steps that best tell what went wrong, the best first.
    telling: Sequence[str] = ()
    #: How many cards have been drawn, and the paths of the items among them.
    cards: int = 0
    shown: set[str] = field(default_factory=set)

    def progress(self, path: str) -> StepProgress | None:
        """If the run has reached the step."""
        found = self.trace and self.trace.steps.get(path)
        return found if found and found.status else None

    def unreached(self, dead: bool) -> str:
        return "" if self.trace is None else "untaken" if dead else "pending"

    def status(self, path: str, dead: bool = False) -> str:
        return (self.trace and self.trace.status(path)) or self.unreached(dead)

    def card(self, caption: Caption, path: str, dead: bool) -> Card:
        self.cards += 1
        return card_of(caption, path, self.status(path, dead), self.progress(path), self.now)

    def passes(self, step: Step) -> list[int]:
        found = self.progress(step.path)
        return sorted(found.passes) if found else []

    def chosen_pass(self, step: Step) -> int | None:
        """The number of the item, turn or visit that holds the chosen step."""
        return self.pass_with(step, self.chosen)

    def pass_with(self, step: Step, path: str) -> int | None:
        found = re.match(re.escape(step.path) + r"/\w+\[(\d{1,9})\]", path)
        return int(found[1]) if found else None

    def some(
        self,
        paths: Sequence[str],
        most: int,
        nouns: tuple[str, str],
        figure: Callable[[int], Figure],
        *,
        focus: int | None = None,
        beyond: tuple[int, int] = (0, 0),
    ) -> list[Figure]:
        """A figure for each path or, of too many, for those around the one that matters.

        `beyond` is how many more there are on either side, whose paths are not known.
        """
        focus = self._focus(paths) if focus is None else focus
        first = max(0, min(focus - most // 2, len(paths) - most))
        end, state = min(first + most, len(paths)), self.unreached(False)
        figures = [figure(place) for place in range(first, end)]
        if left := first + beyond[0]:
            nearest = paths[max(first - 1, 0)]
            figures.insert(0, remark(f"{left:,} {nouns[left > 1]} before", state, nearest))
        if rest := len(paths) - end + beyond[1]:
            nearest = paths[min(end, len(paths) - 1)]
            figures.append(remark(f"{rest:,} {nouns[rest > 1]} after", state, nearest))
        return figures

    def _focus(self, paths: Sequence[str]) -> int:
        reached = [
            (place, step) for place, path in enumerate(paths) if (step := self.progress(path))
        ]
        chosen = [place for place, path in enumerate(paths) if within(self.chosen, path)]
        failed = [place for place, step in reached if step.status == "failed"]
        return (chosen or failed or [place for place, _ in reached] or [0])[-1]
