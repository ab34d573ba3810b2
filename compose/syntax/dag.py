"""Names the steps of a `dag`, resolves their edges and puts them in order."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from stretto.compose.documents.document import Document
from stretto.compose.expressions import Template
from stretto.compose.hints import choices
from stretto.compose.nodes import Dag, Edge, Node, SkillStep, Vertex, Where
from stretto.compose.reach import reach


class DraftEdge(NamedTuple):
    to: str
    where: Where
    when: Template | None = None
    after: str = "success"
    max: int | None = None
    label: str | None = None


class DraftVertex(NamedTuple):
    step: Node
    needs: tuple[str, ...] = ()
    when: Template | None = None
    next: tuple[DraftEdge, ...] = ()
    join: int | None = None
    start: bool = False


def link(drafts: Sequence[DraftVertex], document: Document) -> Dag:
    names = _names([draft.step for draft in drafts], document)
    indexes = {name: index for index, name in enumerate(names) if name}

    def exists(name: str, where: Where) -> bool:
        if name and name not in indexes:
            fix = choices(name, indexes, "Its steps") if document.wants_hints else ""
            document.report(where, f"No step of this `dag` is named {name!r}.", fix)
        return name in indexes

    written = [[one for one in draft.next if exists(one.to, one.where)] for draft in drafts]
    edges = [
        [Edge(indexes[one.to], one.when, one.after, one.max, one.label) for one in some]
        for some in written
    ]
    needs: list[dict[int, None]] = [{} for _ in drafts]
    for index, draft in enumerate(drafts):
        for name in dict.fromkeys(draft.needs):
            if exists(name, (*draft.step.where, "needs")):
                needs[index][indexes[name]] = None
                edges[indexes[name]].append(Edge(index))
    for index, some in enumerate(edges):
        for edge in (edge for edge in some if not edge.back):
            needs[edge.to][index] = None

    vertices = tuple(
        Vertex(name, one.step, tuple(before), one.when, tuple(after), one.join, one.start)
        for name, one, before, after in zip(names, drafts, needs, edges, strict=True)
    )
    order = _order(vertices)
    if stuck := set(range(len(vertices))).difference(order):
        _report_cycles(vertices, stuck, document)
    ranks = dict.fromkeys(stuck, len(order)) | {index: rank for rank, index in enumerate(order)}
    for index, draft in enumerate(drafts):
        _check_vertex(vertices, ranks, index, draft, written[index], document)
    return Dag(vertices=vertices, order=(*order, *sorted(stuck)), routed=any(written))


def _leads(vertices: Sequence[Vertex], ranks: Mapping[int, int], start: int, end: int) -> bool:
    """It looks only between the two in the order, so that many short loops cost little."""
    return start in reach(
        [end], lambda at: (need for need in vertices[at].needs if ranks[need] >= ranks[start])
    )


def _check_vertex(
    vertices: Sequence[Vertex],
    ranks: Mapping[int, int],
    index: int,
    draft: DraftVertex,
    written: Sequence[DraftEdge],
    document: Document,
) -> None:
    vertex = vertices[index]
    for one, edge in zip(written, vertex.edges, strict=False):
        if edge.back and not _leads(vertices, ranks, edge.to, index):
            cause = f"`max` is for an edge that leads back, but {one.to!r} does not lead here."
            document.report((*one.where, "max"), cause, "Remove it.")
    if vertex.join and vertex.join > len(vertex.needs):
        cause = f"It waits for {vertex.join} steps, but only {len(vertex.needs)} lead to it."
        document.report((*draft.step.where, "join"), cause, "Lower `join`.")


def _names(steps: Sequence[Node], document: Document) -> list[str]:
    names = [step.id or (step.skill if isinstance(step, SkillStep) else "") for step in steps]
    counts = Counter(names)
    for step, name in zip(steps, names, strict=True):
        if step.id is None and not isinstance(step, SkillStep):
            document.report(step.where, "This step of a `dag` has no name.", "Give it an `id`.")
        elif step.id is None and name and counts[name] > 1:
            cause = f"Several steps of this `dag` would be named {name!r}."
            document.report(step.where, cause, "Give each an `id`.")
    return names


def _order(vertices: Sequence[Vertex]) -> list[int]:
    """Always take the first written of the steps that are ready. Cycles are left out."""
    sorter = TopologicalSorter({index: vertex.needs for index, vertex in enumerate(vertices)})
    with suppress(CycleError):  # It still gives all that no cycle holds up.
        sorter.prepare()
    ready, order = sorted(sorter.get_ready()), []
    while ready:
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
        for follower in sorter.get_ready():
            heapq.heappush(ready, follower)
    return order


def _report_cycles(vertices: Sequence[Vertex], stuck: set[int], document: Document) -> None:
    # Every stuck step needs a stuck step, so following those needs ends in a cycle.
    seen: set[int] = set()
    for index in sorted(stuck):
        trail = []
        while index not in seen:
            seen.add(index)
            trail.append(index)
            index = next(need for need in vertices[index].needs if need in stuck)
        if index in trail:
            cycle = " → ".join(vertices[i].name for i in [*trail[trail.index(index) :], index])
            where = (*vertices[index].step.where, "needs")
            cause = f"These steps need each other in a cycle: {cycle}."
            fix = "Remove one of the needs, or lead back with a `next` that has a `max`."
            document.report(where, cause, fix)
