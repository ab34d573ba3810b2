"""A function as a graph of steps, and what each does to its variables."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from stretto.skills.code.syntax.tree import AstNode


@dataclass(frozen=True, eq=False)
class VariableUse:
    variable: str
    """Its name. Where blocks have scopes, a second variable called `x` is `x#2`."""
    node: AstNode


@dataclass(frozen=True, eq=False)
class VariableDefinition:
    variable: str
    node: AstNode
    values: tuple[AstNode, ...] = ()
    """The expressions that its value is made from."""
    certain: bool = True
    """False if it may not happen although its step runs, as in `a or (x := 1)`."""
    partial: bool = False
    """True if it changes what the variable holds, as `x.a = 1` and `x.append(1)` do."""


Access = VariableUse | VariableDefinition
#: The numbers of the steps from which control reaches whatever is drawn next.
Ends = list[int]


class FlowStep(NamedTuple):
    """A simple statement, a test, the binding of a pattern, or just a place to jump to."""

    accesses: tuple[Access, ...]
    """In the order in which they happen."""
    successors: set[int]


@dataclass(eq=False)
class EnclosingStatement:
    """A statement that catches some ways out of its body, such as `break` or `raise`."""

    catches: tuple[str, ...] = ()
    label: str = ""
    only_by_label: bool = False
    final: bool = False
    """A `finally` catches every way out, and later sends each on."""
    caught: dict[tuple[str, str], Ends] = field(default_factory=dict)

    def take(self, kind: str) -> Ends:
        return [end for way, ends in self.caught.items() if way[0] == kind for end in ends]

    def stops(self, kind: str, label: str) -> bool:
        named = label == self.label if label else not self.only_by_label
        return self.final or (kind in self.catches and named)


class StepGraph:
    def __init__(self) -> None:
        self.steps: list[FlowStep] = []
        self.ends: Ends = []
        self._frames: list[EnclosingStatement] = []

    def add(self, accesses: tuple[Access, ...]) -> Ends:
        """Any step may raise, before it has set anything. Returns the step, as a loose end."""
        self.send(self.ends, "raise")
        self.connect(self.ends, len(self.steps))
        self.ends = [len(self.steps)]
        self.steps.append(FlowStep(accesses, set()))
        return self.ends

    def connect(self, ends: Ends, step: int) -> None:
        for end in ends:
            self.steps[end].successors.add(step)

    def send(self, ends: Ends, kind: str, label: str = "") -> None:
        """To the statement that catches this way out, or else out of the function."""
        frame = next((each for each in reversed(self._frames) if each.stops(kind, label)), None)
        if frame and ends:
            frame.caught.setdefault((kind, label), []).extend(ends)

    @contextmanager
    def within(self, frame: EnclosingStatement) -> Iterator[EnclosingStatement]:
        self._frames.append(frame)
        yield frame
        self._frames.pop()
