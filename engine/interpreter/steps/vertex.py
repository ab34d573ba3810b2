"""One visit of a step in a `dag`: the edges that led to it, and those that it takes."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from stretto.compose.nodes import Dag, Edge
from stretto.engine.failure import CANCELLED, STEP_ERRORS, Failure, StepFailed, failure_of
from stretto.engine.interpreter import walk
from stretto.engine.interpreter.fans import Outcome
from stretto.engine.interpreter.moves import End, Move
from stretto.engine.interpreter.positions import Frame
from stretto.engine.interpreter.strand import Strand

Chooser: TypeAlias = Callable[[Strand, Frame, Dag, End], list[int]]


def arrival(node: Dag, visit: int, ran: Mapping[int, Outcome]) -> dict[str, Any]:
    """The `names` that its expressions see, and how often each of its edges has been `taken`."""
    own = node.index(visit)
    count, taken = 0, Counter[str]()
    for outcome in (outcome for other, outcome in ran.items() if node.index(other) == own):
        if outcome.earlier:  # It sums up those before it, which `ran` may lack.
            count, taken = outcome.earlier[0], Counter(outcome.earlier[1])
        count += 1
        taken.update(map(str, outcome.edges))
    names: dict[str, Any] = {"index": count}
    if own in node.handlers:
        failures = (one.failure for one in leading(node, visit, ran))
        names["error"] = next((failure.visible for failure in failures if failure), None)
    return {"names": names, "taken": dict(taken)}


def leading(node: Dag, visit: int, ran: Mapping[int, Outcome]) -> list[Outcome]:
    """The latest outcomes of the steps that took an edge to it."""
    latest = {node.index(other): outcome for other, outcome in ran.items()}
    return [
        outcome
        for index, outcome in latest.items()
        if any(node.vertices[index].edges[place].to == node.index(visit) for place in outcome.edges)
    ]


def gate(strand: Strand, frame: Frame, node: Dag) -> Move:
    when = node.vertex(frame.number).when
    if when is None or strand.is_true(frame, when):
        return walk.descend(strand, frame)
    return End(skipped=True)


def depart(strand: Strand, frame: Frame, node: Dag, end: End, choose: Chooser) -> End:
    """Pick the edges. A failure that takes one, or only loses a race, does not fail the `dag`."""
    failure = end.failure
    if end.skipped or (failure and (failure.passes_fallbacks or failure.kind == CANCELLED)):
        return end
    try:
        edges = choose(strand, frame, node, end)
    except STEP_ERRORS as error:
        step = frame.step(0)
        failure = replace(failure_of(error), step=step.name)
        strand.emit(step, "failed", error=walk.describe(failure))
        return End(failure=failure)
    if node.routed:
        strand.annotate(frame.step(0).path, edges=edges)
    if failure is None:
        return replace(end, edges=edges)
    if edges:
        strand.note(frame.path, "handled", {"edges": edges, "error": failure.visible})
    racing = node.is_racer(node.index(frame.number))
    return replace(end, edges=edges, tolerated=bool(edges) or racing)


def choose(strand: Strand, frame: Frame, node: Dag, end: End) -> list[int]:
    """The places of the edges that it takes. One that leads back excludes those that do not."""
    edges, open = node.vertex(frame.number).edges, open_edges(strand, frame, node, end)
    back = []
    for place in open:
        if (most := edges[place].max) is None:
            continue
        if times_taken(strand, frame, place) < most:
            back.append(place)
        elif not end.failure:
            message = (
                f"It has gone back to '{node.vertices[edges[place].to].name}' {most} times, and "
                "would again. Fix the loop or raise its limit."
            )
            raise StepFailed(Failure("recursion", message))
    return back or [place for place in open if not edges[place].back]


def open_edges(strand: Strand, frame: Frame, node: Dag, end: End) -> list[int]:
    """Those that fit how the step ended, and whose conditions hold."""
    after = "failure" if end.failure else "success"
    return [
        place
        for place, edge in enumerate(node.vertex(frame.number).edges)
        if edge.after == after and _is_open(strand, frame, edge, end)
    ]


def times_taken(strand: Strand, frame: Frame, place: int) -> int:
    return int(strand.cursor.frames[frame.path]["taken"].get(str(place), 0))


def _is_open(strand: Strand, frame: Frame, edge: Edge, end: End) -> bool:
    if edge.when is None:
        return True
    if end.failure:
        return strand.is_true(frame, edge.when, error=end.failure.visible)
    own = {"result": strand.values.load(end.result)} if "result" in edge.when.names else {}
    return strand.is_true(frame, edge.when, **own)
