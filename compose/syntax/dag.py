"""Names the steps of a `dag`, resolves their needs and puts them in order."""

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from stretto.compose.documents.document import Document
from stretto.compose.expressions import Template
from stretto.compose.hints import choices
from stretto.compose.nodes import Node, SkillStep, Vertex


class Draft(NamedTuple):
    step: Node
    needs: tuple[str, ...] = ()
    when: Template | None = None


class Linked(NamedTuple):
    vertices: tuple[Vertex, ...]
    order: tuple[int, ...]


def link(drafts: Sequence[Draft], document: Document) -> Linked:
    names = _names([draft.step for draft in drafts], document)
    indexes = {name: index for index, name in enumerate(names) if name}
    vertices = []
    for name, (step, needs, when) in zip(names, drafts, strict=True):
        for need in needs:
            if need and need not in indexes:
                cause = f"No step of this `dag` is named {need!r}."
                fix = choices(need, indexes, "Its steps") if document.wants_hints else ""
                document.report((*step.where, "needs"), cause, fix)
        found = dict.fromkeys(indexes[need] for need in needs if need in indexes)
        vertices.append(Vertex(name, step, tuple(found), when))
    order = _order(vertices)
    if stuck := set(range(len(vertices))).difference(order):
        _report_cycles(vertices, stuck, document)
    return Linked(tuple(vertices), (*order, *sorted(stuck)))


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
    waiting = [len(vertex.needs) for vertex in vertices]
    followers: list[list[int]] = [[] for _ in vertices]
    for index, vertex in enumerate(vertices):
        for need in vertex.needs:
            followers[need].append(index)
    ready = [index for index, count in enumerate(waiting) if not count]
    order = []
    while ready:
        order.append(heapq.heappop(ready))
        for follower in followers[order[-1]]:
            waiting[follower] -= 1
            if not waiting[follower]:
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
            document.report(where, cause, "Remove one of the needs, or repeat with `while`.")
