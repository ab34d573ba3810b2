"""The ledger's record of a fan-out: what goes in at the fork, and what comes out at the join."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import cast

from stretto.engine.failure import Failure
from stretto.engine.interpreter.positions import Frame, Step, awaited_around
from stretto.engine.interpreter.state import Writes
from stretto.engine.interpreter.strand import Cursor, Strand, View
from stretto.engine.ledger.fans import PAGE, BranchEntry, FanCounts, FanNews
from stretto.engine.ledger.records import dump_fields, parse
from stretto.engine.ledger.values import NULL, Ref


@dataclass(slots=True)
class Outcome:
    """How a branch ended."""

    result: Ref = NULL
    failure: Failure | None = None
    skipped: bool = False
    writes: Writes = field(default_factory=dict)
    undos: list[str] = field(default_factory=list)
    previous: list[str] = field(default_factory=list)
    edges: Sequence[int] = ()
    #: For a step of a `dag` that had run before: how often, and how often it took each edge.
    earlier: tuple[int, dict[str, int]] | None = None
    view: View = field(default_factory=dict)
    #: For a step that a workflow function awaits.
    segment: str = ""

    def dump(self) -> str:
        return dump_fields(self)

    @classmethod
    def parse(cls, text: str) -> "Outcome":
        fields = parse(text)
        failure = fields.pop("failure", None)
        return cls(failure=failure and Failure(**failure), **fields)


def entry(strand: Strand, frame: Frame, previous: Sequence[str] = ()) -> BranchEntry:
    """`previous` is for an awaited step, whose cursor is its own."""
    found = cast(BranchEntry, {"strand": frame.path, **strand.outline.target(frame.first())})
    if awaited := strand.outline.is_function and awaited_around(frame):
        found["seed"] = Cursor({awaited.path: awaited.spec}, list(previous)).dump()
    return found


def entries(strand: Strand, frames: Mapping[int, Frame]) -> dict[int, BranchEntry]:
    return {index: entry(strand, frame) for index, frame in frames.items()}


def seed(strand: Strand, step: Step) -> str:
    """The cursor that each branch starts from."""
    return Cursor(strand.cursor.around(step.path), strand.cursor.previous).dump()


class Fan:
    """Reads the fan-out that a strand waits for."""

    def __init__(self, strand: Strand, parent: str | None = None) -> None:
        self._fans = strand.ledger.fans
        self._name = strand.outline.id, strand.claim.strand if parent is None else parent
        self._page: tuple[int, list[Ref]] = (-1, [])
        self._news: FanNews | None = strand.claim.news if parent is None else None

    def counts(self) -> FanCounts:
        return self._fans.counts(*self._name)

    def news(self, seen: int | None = None) -> tuple[FanCounts, int, list[tuple[int, Outcome]]]:
        """The next of a steered fan-out's branches to have ended, and how many are then seen."""
        news = self._news
        if news is None or seen not in (None, news["after"]):
            news = self._fans.news(*self._name, seen)
        ended = [(index, Outcome.parse(text)) for index, text in news["ended"]]
        return FanCounts(**news["counts"]), news["after"] + len(ended), ended

    def item(self, index: int) -> Ref:
        number = index // PAGE
        if self._page[0] != number:
            self._page = number, self._fans.items(*self._name, number)
        return self._page[1][index % PAGE]

    def outcomes(self, indexes: Sequence[int]) -> Iterator[tuple[int, Outcome]]:
        """Of the branches that ended. One that was dropped when its fan-out stopped has none."""
        remaining, size = iter(indexes), PAGE
        known = dict(self._news["ended"]) if self._news else {}
        while batch := list(islice(remaining, size)):
            if known.keys() >= {*batch}:
                texts = {index: known[index] for index in batch}
            else:
                texts = self._fans.outcomes(*self._name, batch)
            size = PAGE if sum(map(len, texts.values())) > 1000 * size else 10 * PAGE
            yield from ((index, Outcome.parse(text)) for index, text in texts.items())
