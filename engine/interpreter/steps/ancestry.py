"""Finds those of a `dag` step's ancestors that matter to it, without reading all the others.

For a key that it reads, that is the last to have written it. Sets of steps are bit masks, in which
a step's bit is its place in `Dag.order`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from stretto.compose.checks.writes import Writes
from stretto.compose.nodes import Dag
from stretto.engine.interpreter.fans import Fan, Outcome

EVERY_STEP = -1


class AncestorSearch(NamedTuple):
    among: int
    #: Whether a visit's outcome makes all earlier ones needless.
    suffices: Callable[[int, Outcome], bool]
    #: How many to read at first.
    page: int = 1


class Ancestry:
    def __init__(self, dag: Dag) -> None:
        self._dag = dag
        self._repeating = self.mask(dag.repeating)
        self._needed = [0] * len(dag.vertices)
        #: By key, the steps whose text says that they write it.
        self.writers: defaultdict[str, int] = defaultdict(int)
        #: By index, the steps that have an edge to it.
        self.sources: defaultdict[int, set[int]] = defaultdict(set)
        writes = Writes(None)
        for index in dag.order:
            vertex = dag.vertices[index]
            for need in vertex.needs:
                self._needed[index] |= self._needed[need] | self.mask([need])
            for edge in vertex.edges:
                self.sources[edge.to].add(index)
            for key in writes.of(vertex.step):
                self.writers[key] |= self.mask([index])

    def mask(self, indexes: Iterable[int]) -> int:
        return sum(1 << self._dag.ranks[index] for index in indexes)

    def undeclared(self, visit: int, outcome: Outcome) -> int:
        """The step itself if it has a view, or a write that its text does not name."""
        own = self.mask([self._dag.index(visit)])
        is_named = all(self.writers.get(key, 0) & own for key in outcome.writes)
        return 0 if is_named and not outcome.view else own

    def sums_up(self, ancestor: int, visit: int) -> bool:
        """Whether the ancestor saw just those of the visit's ancestors that apply before it."""
        (turn, index), (later, _) = (divmod(one, len(self._needed)) for one in (ancestor, visit))
        seen = self.visible(visit) if turn < later else self._needed[self._dag.index(visit)]
        before = self.mask([index]) - 1
        return seen & (before | ~self._repeating if turn else before) == self._needed[index]

    def visible(self, visit: int) -> int:
        """The steps that may be among a visit's ancestors."""
        return self._needed[self._dag.index(visit)] | self._repeating

    def find(
        self, fan: Fan, visit: int, searches: Collection[AncestorSearch]
    ) -> dict[int, Outcome]:
        """At least the outcomes that are searched for, in the order their writes apply."""
        found: dict[int, Outcome] = {}
        going = [(self._latest_first(visit, one.among), *one[1:]) for one in searches]
        while going:
            pages = [list(islice(visits, size)) for visits, _, size in going]
            found |= fan.outcomes(sorted({*(one for page in pages for one in page)} - found.keys()))
            going = [
                (visits, suffices, 4 * size)
                for (visits, suffices, size), page in zip(going, pages, strict=True)
                if len(page) == size
                and not any(suffices(one, found[one]) for one in page if one in found)
            ]
        return {one: found[one] for one in sorted(found, key=self._place)}

    def _latest_first(self, visit: int, among: int) -> Iterator[int]:
        """As `Dag.ancestors`, but backwards and only as far as it is asked."""
        size = len(self._dag.vertices)
        turn, index = divmod(visit, size)
        for earlier in range(turn, -1, -1) if among & self._repeating else [0]:
            left = among & (self._needed[index] | (self._repeating if earlier < turn else 0))
            if earlier:
                left &= self._repeating
            while left:
                rank = left.bit_length() - 1
                left ^= 1 << rank
                yield earlier * size + self._dag.order[rank]

    def _place(self, visit: int) -> tuple[int, int]:
        turn, index = divmod(visit, len(self._dag.vertices))
        return turn, self._dag.ranks[index]


ancestry_of = lru_cache(64)(Ancestry)
