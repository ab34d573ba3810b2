"""When each step waited in the queue, ran, and waited for something else."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from stretto.engine.interpreter.positions import Step
from stretto.engine.ledger.reports import CALLS
from stretto.ops.console.run.canvases import is_plumbing
from stretto.ops.console.run.captions import name_of
from stretto.ops.console.run.progress import AttemptProgress, StepProgress
from stretto.ops.console.run.trace import Trace

_MOST_ROWS = 150
#: Of a wider fan-out, only the item that the graph shows is listed.
_MOST_ITEMS = 8
#: Of a graph that is not the chosen step, only so many of the latest nodes are.
_MOST_NODES = 15
_PLACES = {
    "each": "item {:,}",
    "turn": "turn {:,}",
    "plan": "plan {:,}",
    "replace": "replacement {:,}",
    "undo": "undo",
    "fallback": "fallback",
}
_PLACE = re.compile(rf"(?:^|/)({'|'.join(_PLACES)})(?:\[(\d+)\])?(?:/\d+)?$")
_TICKS = 5
_ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200)
_HOLDERS = (
    "steps",
    "parallel",
    "each",
    "if",
    "match",
    "while",
    "dag",
    "plan",
    "route",
    "call",
    "function",
)


class Span(NamedTuple):
    """In percent of the whole."""

    #: `queued`, `paused`, or the attempt's status.
    kind: str
    start: float
    width: float


@dataclass(frozen=True, slots=True)
class TimelineRow:
    #: Unique on the page.
    id: str
    path: str
    status: str
    name: str
    #: Which item, turn or plan it is in or, for a planner, makes.
    place: str
    depth: int
    #: Whether its time is that of the steps inside it.
    holder: bool
    spans: list[Span]
    queued: float
    seconds: float


@dataclass(frozen=True, slots=True)
class Timeline:
    rows: list[TimelineRow]
    #: On either side, how many steps are not listed, and the path of the nearest.
    earlier: tuple[int, str] | None
    later: tuple[int, str] | None
    #: Each is a place in percent, and its seconds from the start.
    ticks: list[tuple[float, float]]

    @classmethod
    def of(cls, trace: Trace, shown: set[str], chosen: str, now: float) -> "Timeline":
        """Of the latest round. `shown` has the paths of the items that the graph shows."""
        steps = [one for one in _in_order(trace, shown) if _attempts(trace, one)]
        if not steps:
            return cls([], None, None, [])
        every = [attempt for step in steps for attempt in _attempts(trace, step)]
        start = min(attempt.began - attempt.queued for attempt in every)
        length = max(max(attempt.ended or now for attempt in every) - start, 0.001)
        # The window follows the chosen step or else the run, since the end is where the news is.
        place = next((n for n, one in enumerate(steps) if one.path == chosen), len(steps))
        first = max(0, min(place - _MOST_ROWS // 2, len(steps) - _MOST_ROWS))
        listed = steps[first : first + _MOST_ROWS]
        axis, end = _Axis(start, length, now), first + len(listed)
        rows = [row for step in listed for row in _rows(trace, step, axis, step.path == chosen)]
        earlier = (first, steps[first - 1].path) if first else None
        later = (len(steps) - end, steps[end].path) if steps[end:] else None
        return cls(rows, earlier, later, list(_ticks(length)))


class _Axis(NamedTuple):
    start: float
    length: float
    now: float

    def span(self, kind: str, begin: float, end: float | None) -> Span:
        place, width = begin - self.start, max((end or self.now) - begin, 0)
        return Span(kind, round(100 * place / self.length, 2), round(100 * width / self.length, 2))


def _attempts(trace: Trace, step: StepProgress) -> list[AttemptProgress]:
    return [one for one in step.attempts if (one.ended or math.inf) >= trace.round_began]


def _in_order(trace: Trace, shown: set[str]) -> list[StepProgress]:
    """Each step after the one that holds it, and otherwise as they began."""
    wide = [one.path for one in trace.steps.values() if one.items and one.items.total > _MOST_ITEMS]

    def is_listed(step: StepProgress) -> bool:
        place = trace.stages.place_of(step.path)
        if place and place.branch is not None:
            return step.path in shown or not trace.stages.remembered[place.stage].is_folded
        if step.path.startswith("0/@") and not place:  # Of an undo, only its skill.
            return "/undo/" in step.path
        if step.label.get("kind") not in CALLS and trace.shape:
            position = trace.shape.find(step.path)
            if isinstance(position, Step) and is_plumbing(position):
                return False
        fans = (fan for fan in wide if step.path.startswith(f"{fan}/each["))
        return all(step.path[: step.path.index("]", len(fan)) + 1] in shown for fan in fans)

    steps = [step for step in trace.steps.values() if step.status and is_listed(step)]
    first: dict[str, tuple[float, int]] = {}
    for place, step in enumerate(steps):
        began = min((one.began for one in _attempts(trace, step)), default=math.inf)
        for prefix in _prefixes(step.path):
            first[prefix] = min(first.get(prefix, (math.inf, place)), (began, place))
    return sorted(steps, key=lambda step: [first[prefix] for prefix in _prefixes(step.path)])


def _prefixes(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[: end + 1]) for end in range(len(parts))]


def _rows(trace: Trace, step: StepProgress, axis: _Axis, is_chosen: bool) -> Iterator[TimelineRow]:
    """The step's own, and those of a graph's nodes."""
    yield (row := _row(trace, step, axis))
    visits = [one for one in (step.inside.nodes if step.inside else ()) if one.began >= axis.start]
    for place, visit in enumerate(visits if is_chosen else visits[-_MOST_NODES:]):
        *outer, name = visit.name.split("/")
        yield TimelineRow(
            f"{step.path}-node-{place}",
            step.path,
            visit.status,
            name,
            "",
            depth=row.depth + 1 + len(outer),
            holder=False,
            spans=[axis.span(visit.status, visit.began, visit.ended)],
            queued=0,
            seconds=visit.seconds(axis.now),
        )


def _row(trace: Trace, step: StepProgress, axis: _Axis) -> TimelineRow:
    span, now = axis.span, axis.now
    attempts, spans = _attempts(trace, step), []
    for one in attempts:
        if one.queued:
            spans.append(span("queued", one.began - one.queued, one.began))
        kind = "paused" if step.label.get("kind") == "sleep" else one.status
        spans.append(span(kind, one.began, one.ended))
        spans += (span("paused", begin, end or one.ended) for begin, end in one.pauses)
    return TimelineRow(
        step.path,
        step.path,
        trace.status(step.path),
        name_of(step.path, trace.shape, step),
        _place(step),
        depth=sum(one in trace.steps for one in _prefixes(step.path)[:-1] if one[-1].isdigit()),
        holder=bool(step.items or (step.inside and step.inside.nodes))
        or (step.path[-1].isdigit() and step.label.get("kind", "steps") in _HOLDERS),
        spans=spans,
        queued=sum(one.queued for one in attempts),
        seconds=sum((one.ended or now) - one.began for one in attempts),
    )


def _place(step: StepProgress) -> str:
    if "branch" in step.detail:
        return f"branch {step.detail['branch']:,}"
    if not (found := _PLACE.search(step.path)):
        return ""
    kind, number = found[1], int(found[2] or 0)
    return _PLACES[kind].format(number + (kind == "turn"))


def _ticks(length: float) -> Iterator[tuple[float, float]]:
    least = length / _TICKS
    decade = 10 ** math.floor(math.log10(least))
    sizes = (decade * n for n in (1, 2, 5, 10)) if least < 1 else iter(_ROUND_SECONDS)
    size = next((one for one in sizes if one >= least), math.ceil(least / 86400) * 86400)
    for count in range(_TICKS + 1):
        if count * size < length * 0.85:
            yield round(100 * count * size / length, 2), count * size
