"""What went into a step and what came of it.

The journal has results and writes, but no arguments, which would double its size. They are worked
out again, from the state as the step found it. Those that a workflow function gives are in its
transcript.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from stretto.compose import nodes
from stretto.compose.errors import StrettoError
from stretto.compose.expressions import Template
from stretto.engine.errors import StepNotFound
from stretto.engine.failure import Failure
from stretto.engine.interpreter import positions
from stretto.engine.interpreter.fans import Outcome
from stretto.engine.interpreter.functions.entries import Registered, Started, parse_entry
from stretto.engine.interpreter.positions import CHOSEN, Frame, Position, within
from stretto.engine.interpreter.replay.past import Entry, Past
from stretto.engine.interpreter.replay.state import state_after
from stretto.engine.interpreter.steps import vertex
from stretto.engine.ledger.reports import GOOD

#: An inspection holds the whole journal in memory, at about a kilobyte an entry.
MOST_ENTRIES = 200_000
_RAN = (*GOOD, "failed", "handled")


class TooLong(StrettoError):
    """The run's journal is too long to be read for one look."""


class NotKept(StrettoError):
    """The value is neither in the journal, nor can it be worked out from that."""


@dataclass(frozen=True)
class _Until(Past):
    """A past in which the step that is asked for is the last of these entries."""

    entries: list[Entry]

    def find(self, at: str, *, ended: bool = True) -> tuple[list[Entry], int]:
        return self.entries, len(self.entries) - 1


class Inspection:
    """Of the step or the planner's call at a path, in the latest round that reached it."""

    def __init__(self, past: Past, path: str) -> None:
        if past.ledger.journal.length(past.outline.id) > MOST_ENTRIES:
            raise TooLong(
                f"This run has over {MOST_ENTRIES:,} events, so a step's values are not worked "
                "out here. `stretto state RUN --at STEP` prints the state after it."
            )
        self._past = past
        self._path = path
        reached = (one for one in reversed(past.rounds) if _first(one, path) is not None)
        if (entries := next(reached, None)) is None:
            raise StepNotFound(f"Run {past.outline.id} has not reached the step {path!r:.80}.")
        self._entries = entries
        ends = (n for n, one in enumerate(entries) if one.path == path and "result" in one.fields)
        self._end = max(ends, default=None)

    @property
    def finished(self) -> bool:
        return self._end is not None

    def result(self) -> Any:
        """Once it has finished."""
        return self._past.values.load(self._entries[self._end or 0].fields["result"])

    def state_after(self) -> dict[str, Any]:
        """Once it has finished."""
        return self._state(self._entries[: (self._end or 0) + 1])

    def state_before(self) -> dict[str, Any]:
        """With the key that was written last first."""
        state, earlier = self._state_at(self._path), self._entries[: self._start(self._path)]
        written = (one.fields.get("into", "") for one in reversed(earlier))
        return {name: state[name] for name in (*written, *state) if name in state}

    def inputs(self) -> dict[str, Any]:
        """Raises `ExpressionError` if they cannot be worked out, as when that failed the step.

        Raises `NotKept` for a step that its workflow function's transcript no longer has.
        """
        position = self._past.outline.resolve(self._path)
        if awaited := positions.awaited_around(position):
            return self._given(awaited.segment)
        if self._past.outline.is_function:
            return {
                name: self._past.values.load(ref) for name, ref in self._entries[0].data.items()
            }
        state, local = self._state_at(self._path), self._locals(position)
        bindings = self._bindings(self._path, state, local)
        templates = _templates(positions.step_of(position).node)
        given = {name: template.render(bindings) for name, template in templates.items()}
        found = state | local
        return given | {n: found[n] for n in self._implied(position) if n in found.keys() - given}

    def _given(self, segment: str) -> dict[str, Any]:
        """The arguments of a step that a workflow function awaits, or of one of its undos."""
        past = self._past
        for entry in map(parse_entry, past.ledger.transcripts.read(past.outline.id, 0)):
            if isinstance(entry, Started | Registered) and entry.segment == segment:
                return dict(past.values.load(entry.arguments))
        raise NotKept("They are no longer kept: the function has since restarted, or been retried.")

    def _implied(self, position: Position) -> list[str]:
        """The arguments that it takes from the state by name."""
        outline = self._past.outline
        if isinstance(position, Frame) and position.skill:  # A planner.
            errors = ["error"] if position.number > 1 else []
            return [*outline.program.pins[position.skill].required, *errors]
        return outline.implied(positions.step_of(position).node)

    def _locals(self, position: Position) -> dict[str, Any]:
        """The names that the frames around a position give."""
        found: dict[str, Any] = {}
        for frame in reversed(list(positions.frames(position))):
            owner, node = frame.owner.path, frame.owner.node
            if frame.kind == "each" and isinstance(node, nodes.Each):
                items = node.items.render(self._bindings(owner, self._state_at(owner), found))
                found[node.item] = items[frame.number]
            if frame.kind in ("each", "turn"):
                found["index"] = frame.number
            elif frame.kind == "fallback":
                found["error"] = self._failure(owner, frame.path)
            elif frame.kind == "plan" and frame.number > 1:
                error = self._failure(f"{owner}/plan[{frame.number - 1}]", frame.path)
                found |= {"error": error} if error else {}
            elif isinstance(node, nodes.Dag) and node.routed:
                found |= vertex.arrival(node, frame.number, self._ancestors(frame, node))["names"]
        if isinstance(position, Frame) and position.kind in CHOSEN:
            found.setdefault("error", None)
        return found

    def _ancestors(self, frame: Frame, node: nodes.Dag) -> dict[int, Outcome]:
        """Of those that ran before a `dag`'s step, as much as the journal has."""
        earlier = self._entries[: self._start(frame.path)]
        ended = {one.path: one for one in earlier if one.status in _RAN}
        found = {}
        for visit in node.ancestors(frame.number):
            other = frame.owner.enter("node", visit)
            if entry := ended.get(other.path) or ended.get(other.step(0).path):
                error = entry.data.get("error")
                failure = Failure(**error) if error else None
                found[visit] = Outcome(failure=failure, edges=entry.data.get("edges", ()))
        return found

    def _failure(self, inside: str, before: str) -> dict[str, str] | None:
        """As expressions saw it, if it was the last thing to happen inside a step or a plan."""
        for entry in reversed(self._entries[: self._start(before)]):
            if within(entry.path, inside) and "/undo/" not in entry.path:
                if entry.status == "failed":
                    return _visible(entry)
                if "result" in entry.fields and inside:
                    break
        return None

    def _bindings(
        self, path: str, state: dict[str, Any], local: Mapping[str, Any]
    ) -> dict[str, Any]:
        readings = (one for one in self._entries if one.status == "reading" and one.path == path)
        run: dict[str, Any] = next((one.data for one in readings), {})
        return {**state, **local, "state": state, "run": run}

    def _start(self, path: str) -> int:
        return _first(self._entries, path) or len(self._entries)

    def _state_at(self, path: str) -> dict[str, Any]:
        return self._state([*self._entries[: self._start(path)], Entry(path, "running", {}, {})])

    def _state(self, entries: list[Entry]) -> dict[str, Any]:
        past = self._past
        return state_after(_Until(past.outlines, past.run, past.outline, entries), self._path)


def _first(entries: list[Entry], path: str) -> int | None:
    """The place of the first event of a step, or of anything inside it."""
    events = ((n, one) for n, one in enumerate(entries) if one.fields["type"] == "step")
    return next((n for n, one in events if within(one.path, path)), None)


def _visible(entry: Entry) -> dict[str, str] | None:
    error = entry.data.get("error", {})
    return {name: error[name] for name in error if name != "traceback"} or None


def _templates(node: nodes.Node) -> Mapping[str, Template]:
    """What a step evaluates as it begins, by name."""
    match node:
        case nodes.Route():
            return {"text": node.text} | ({"intent": node.intent} if node.intent else {})
        case nodes.SkillStep() | nodes.CallStep() | nodes.Plan():
            return node.arguments
        case nodes.Each():
            return {"items": node.items}
        case nodes.Ask():
            return {"text": node.text} | ({"choices": node.choices} if node.choices else {})
        case nodes.Sleep():
            return {"until": node.until}
    return {}
