"""The `dag` step: its vertices and edges, and what follows from their shape alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_, or_

from stretto.compose.expressions import Template
from stretto.compose.nodes.steps import Block, Fail, Node
from stretto.compose.reach import reach


@dataclass(frozen=True, slots=True)
class Edge:
    """Leads from a step of a `dag` to the one with the index `to`."""

    to: int
    when: Template | None = None
    #: `success` or `failure`.
    after: str = "success"
    #: How often it may be taken. Only an edge that leads back has this.
    max: int | None = None
    label: str | None = None

    @property
    def back(self) -> bool:
        return self.max is not None


@dataclass(frozen=True, slots=True)
class Vertex:
    """A step of a `dag`. Its result is listed under `name`."""

    name: str
    step: Node
    #: The indexes of all that have a forward edge to it.
    needs: tuple[int, ...] = ()
    when: Template | None = None
    #: Those of its `next`, and then one for each step that names it in `needs`.
    edges: tuple[Edge, ...] = ()
    #: How many edges are enough to start it. None waits for all that can still be taken.
    join: int | None = None
    #: Whether it runs though no edge leads to it.
    start: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Dag(Node):
    """Steps and edges. Taking an edge back begins a new *turn*.

    A *visit* is one run of a vertex. Its number is `turn * len(vertices) + index`.
    """

    #: In the order written.
    vertices: tuple[Vertex, ...]
    #: Every index, after those it needs and otherwise as written. Writes apply in this order.
    order: tuple[int, ...]
    #: Whether any step has a `next`.
    routed: bool = False

    def blocks(self) -> tuple[Block, ...]:
        return tuple((vertex.step,) for vertex in self.vertices)

    def _expressions(self) -> Iterable[Template | None]:
        for vertex in self.vertices:
            yield vertex.when
            yield from (edge.when for edge in vertex.edges)

    def index(self, visit: int) -> int:
        return visit % len(self.vertices)

    def vertex(self, visit: int) -> Vertex:
        return self.vertices[self.index(visit)]

    def is_racer(self, index: int) -> bool:
        return bool(self._all_racers >> index & 1)

    def visits(self, turn: int) -> list[int]:
        """Every possible visit up to the end of a turn, in the order their writes apply."""
        again = [index for index in self.order if index in self.repeating]
        size = len(self.vertices)
        return [*self.order, *(n * size + index for n in range(1, turn + 1) for index in again)]

    def ancestors(self, visit: int) -> list[int]:
        """The visits whose writes it sees: all that it needs, and the loops' earlier turns."""
        size = len(self.vertices)
        turn, index = divmod(visit, size)
        needed = set(reach(self.vertices[index].needs, lambda other: self.vertices[other].needs))
        return [
            other
            for other in self.visits(turn)
            if other % size in needed or (other // size < turn and other % size in self.repeating)
        ]

    def onward(self, indexes: Iterable[int]) -> set[int]:
        """These, and all that forward edges lead to from them."""
        return set(reach(indexes, lambda at: (e.to for e in self.vertices[at].edges if not e.back)))

    @cached_property
    def ranks(self) -> dict[int, int]:
        """By index, the place in `order`."""
        return {index: rank for rank, index in enumerate(self.order)}

    @cached_property
    def repeating(self) -> set[int]:
        """The vertices that a new turn may run again."""
        return self.onward(e.to for vertex in self.vertices for e in vertex.edges if e.back)

    @cached_property
    def handlers(self) -> set[int]:
        """The vertices that a failure can lead to."""
        return {e.to for vertex in self.vertices for e in vertex.edges if e.after == "failure"}

    @cached_property
    def racers(self) -> dict[int, int]:
        """For each vertex with a `join`, those that lead to nothing but it, or a `fail`.

        They are a bit mask of indexes, as each may have all that come before it.
        """
        goals = [index for index, vertex in enumerate(self.vertices) if vertex.join]
        fails = {index for index, one in enumerate(self.vertices) if isinstance(one.step, Fail)}
        # First each one's post-dominators, by rank. The nearest of those takes over its racers.
        after, before = [0] * len(self.vertices), [0] * len(self.vertices)
        for index in reversed(self.order) if goals else ():
            if ahead := {edge.to for edge in self.vertices[index].edges if not edge.back} - fails:
                after[index] = reduce(and_, (after[to] | 1 << self.ranks[to] for to in ahead))
        for index in self.order:
            if ranks := after[index]:
                before[self.order[(ranks & -ranks).bit_length() - 1]] |= before[index] | 1 << index
        return {goal: before[goal] for goal in goals}

    @cached_property
    def _all_racers(self) -> int:
        return reduce(or_, self.racers.values(), 0)
