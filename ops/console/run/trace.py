"""Folds a run's events into the progress of each step.

Its size does not grow with a fan-out or a loop: of those it remembers the first items, the first
failures, the latest turns, and whatever leads to the step in `focus`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from stretto.compose.nodes import Each
from stretto.engine.archive.shape import Shape
from stretto.engine.interpreter.positions import CHOSEN, FUNCTION, within
from stretto.engine.ledger.reports import GOOD, Event, StepRecord
from stretto.ops.console.run.progress import GOING, KEPT, AttemptProgress, ItemMarks, StepProgress
from stretto.ops.console.run.signals import Signals
from stretto.ops.console.run.stages import Stages
from stretto.ops.console.run.troubles import Troubles

_PASS = re.compile(r"/(each|turn|node|plan|replace)\[(\d+)\]")
_ITEM_STEP = re.compile(r"(.*)/each\[(\d+)\]/(\d+)")
_LABEL = ("kind", "skill", "id")
#: Statuses of a step as a whole, which do not end an attempt.
_VERDICTS = ("recovered", "reused", "skipped", "undone", "undo_failed")


class Trace:
    def __init__(self, shape: Shape | None, focus: str = "", first_trouble: int = 0) -> None:
        self.shape = shape
        self.steps: dict[str, StepProgress] = {}
        #: Empty unless it is a workflow function's run.
        self.stages = Stages(self.steps, focus)
        self.signals = Signals()
        self.troubles = Troubles(first_trouble)
        #: When the run, or its latest retry, was submitted.
        self.round_began = 0.0
        #: `fork_of` and `at`, for a fork.
        self.origin: Mapping[str, str] = {}
        #: The path of the step that last gave a token.
        self.speaker = ""
        #: By path, the child run that put each open question.
        self.askers: dict[str, str] = {}
        #: Whether the whole run is waiting.
        self.idle = False
        #: The paths of steps that are due, and have no worker. They have no event yet.
        self.unserved: set[str] = set()
        self._focus = focus
        #: By the path of an item or a turn, those of the steps, items and turns directly in it.
        self._members: defaultdict[str, list[str]] = defaultdict(list)

    @property
    def is_function(self) -> bool:
        return self.shape is not None and self.shape.flow.function is not None

    def status(self, path: str) -> str:
        """As it is shown. To the ledger, a `sleep` runs, as does a step around one that waits."""
        if not ((step := self.steps.get(path)) and step.status):
            return "queued" if path in self.unserved else ""
        if step.undos_failed and step.status in ("succeeded", "reused"):
            return "undo_failed"
        rests = self.idle or step.label.get("kind") == "sleep"
        return "waiting" if step.status == "running" and rests else step.status

    def going(self, fan: StepProgress) -> list[int]:
        """The items of a fan-out that have begun, and have not ended."""
        steps = (one.path for one in self.steps.values() if one.status in GOING)
        if stage := self.stages.place_of(fan.path):
            places = (one for one in map(self.stages.place_of, steps) if one)
            return sorted({n for at, n in places if at == stage.stage and n is not None})
        found = (_PASS.match(path, len(fan.path)) for path in steps if within(path, fan.path))
        return sorted({int(one[2]) for one in found if one})

    def add(self, event: Event) -> None:
        time, data = event.time.timestamp(), event.data
        self.signals.add(event)
        self.troubles.add(event)
        if event.step is None:
            self._run(time, data)
            return
        path, called, inner = event.step.partition("/call/")
        if event.type == "question":
            self.askers.pop(event.step, None)
            if called and data["status"] in ("open", "counted"):
                self.askers[event.step] = data["child"]
            elif not called and (asker := self.steps.get(path) or self.steps.get(_parent(path))):
                asker.entered().note_question(path, time, data)
        elif event.type == "step" and not called:
            self._step(path, event.attempt or 1, time, data)
        elif step := self.steps.get(path):
            if called and "/call/" not in inner:
                step.child = data["child"]
            if event.type == "token":
                step.say(data["text"])
                self.speaker = path
            elif event.type == "progress":
                step.notice = data
                if "node" in data and not called:
                    step.entered().note_node(time, data["node"], data["state"])
            elif event.type in ("tool_call", "tool_result") and not called:
                step.entered().note_tool(data)
            elif event.type == "step":
                step.text = "" if data["status"] in ("retrying", "lost") else step.text
                self._charge(step, data)
                self._count_undo([path, *_around(path)], data["status"])

    def add_record(self, record: StepRecord) -> None:
        """History has an attempt's start and end in one record, and none of its tokens."""
        data: dict[str, Any] = {name: value for name, value in record.items() if value}
        path, attempt = record["path"], record["attempt"]
        if record["status"] not in _VERDICTS:
            label = {name: data[name] for name in _LABEL if name in data} | {"status": "running"}
            self._step(record["detail"].get("frame", path), attempt, record["started_at"], label)
        told = {
            n: data[n] for n in (*_LABEL, "status", "waited", "tokens", "usd", "error") if n in data
        }
        ended = datetime.fromtimestamp(record["ended_at"], UTC)
        self.troubles.add(Event("", "step", path, attempt, ended, told))
        self._step(path, attempt, record["ended_at"], record["detail"] | told)

    def _run(self, time: float, data: Mapping[str, Any]) -> None:
        if data["status"] == "queued":
            self.round_began, self.speaker = time, ""
            self.origin = data if "fork_of" in data else self.origin
            for step in self.steps.values():
                if step.path == FUNCTION or not self.is_function:  # `Stages` sees to the others.
                    step.status, step.passes, step.items, step.edges = "", {}, None, None
                step.undone = step.undos_failed = 0
        elif data.get("amending"):
            for step in self.steps.values():
                step.undos_failed = 0
        elif data["status"] != "running":
            self.end(time)

    def end(self, time: float) -> None:
        """The run has ended, and with it any step that reported no end."""
        for step in self.steps.values():
            if step.status in GOING:
                step.status = "cancelled"
            if step.inside:
                step.inside.stop_nodes(time, "cancelled")
            if attempt := step.open:
                attempt.status, attempt.ended = "cancelled", time

    def _step(self, path: str, number: int, time: float, data: Mapping[str, Any]) -> None:
        step, status = self._reach(path, time), data["status"]
        step.label |= {name: data[name] for name in _LABEL if name in data}
        if status in _VERDICTS and not step.open:
            step.undo_error = data.get("error")
        else:
            attempt = step.open or step.begin(number, time - data.get("seconds", 0))
            planner = self._planner(step) if status not in GOING else None
            if planner and planner.open:  # One that fails has no event of its own.
                _note(planner.open, time, data)
                planner.status = status
            _note(attempt, time, data)
            if status != "running" and (step.inside or "calls" in data or "requests" in data):
                step.entered().note_pause_or_end(time, data)
        step.status = "retrying" if status == "lost" else status
        step.child, step.edges = data.get("run", step.child), data.get("edges", step.edges)
        self._charge(step, data)
        self._count_undo(_around(path), status)
        if "total" in data and step.label["kind"] == "each":
            self._items(step).total = data["total"]
        if status not in GOING and (found := _ITEM_STEP.fullmatch(path)):
            self._count(self.steps[found[1]], int(found[2]), int(found[3]), status)
        if self.is_function:
            self.stages.add(path, time, data)

    def _reach(self, path: str, time: float) -> StepProgress:
        """A loop, a plan and a list of steps begin without an event, as their first step does."""
        step = self.steps.get(path)
        if step and step.status:
            return step
        if around := next(_around(path), None):
            outer = self._reach(around, time)
            if not outer.status:
                outer.begin(1, time)
            if entered := _PASS.match(path, len(around)):
                self._enter(outer, entered[1], int(entered[2]))
        if step is None:
            step = self.steps[path] = StepProgress(path)
            if inside := _innermost_pass(path):
                self._members[inside].append(path)
        return step

    def _enter(self, step: StepProgress, kind: str, number: int) -> None:
        if number not in step.passes:
            step.passes[number] = None
            if inside := _innermost_pass(step.path):
                self._members[inside].append(f"{step.path}/{kind}[{number}]")
            if kind == "turn":
                self._forget(step, kind, number - KEPT)

    def _planner(self, step: StepProgress) -> StepProgress | None:
        if step.label["kind"] not in CHOSEN:
            return None
        frame = f"plan[{max(step.passes)}]" if step.passes else "route"
        return self.steps.get(f"{step.path}/{frame}")

    def _charge(self, step: StepProgress, data: Mapping[str, Any]) -> None:
        tokens, usd = data.get("tokens", 0), data.get("usd", 0)
        for path in (step.path, *_around(step.path)) if tokens or usd else ():
            self.steps[path].tokens += tokens
            self.steps[path].usd += usd
            self.steps[path].unpriced += data.get("unpriced", 0)

    def _count_undo(self, holders: Iterable[str], status: str) -> None:
        for path in holders if status in ("undone", "undo_failed") else ():
            if step := self.steps.get(path):
                step.undone += status == "undone"
                step.undos_failed += status == "undo_failed"

    def _items(self, step: StepProgress) -> ItemMarks:
        if step.items is None:
            node = self.shape and self.shape.node(step.path)
            step.items = ItemMarks(len(node.body) if isinstance(node, Each) else 1)
        return step.items

    def _count(self, fan: StepProgress, index: int, place: int, status: str) -> None:
        items = self._items(fan)
        if status == "failed":
            items.mark(index, failed=True)
            node = self.shape and self.shape.node(f"{fan.path}/each[{index}]/{place}")
            if node and node.fallback is None and len(fan.passes) > 2 * KEPT:
                self._forget(fan, "each", index)
        elif status in GOOD:
            items.mark(index, done=place == items.length - 1)
            if place == items.length - 1 and index >= KEPT:
                self._forget(fan, "each", index)
        elif index >= KEPT and (status == "undone" or fan.undos_failed > KEPT):
            self._forget(fan, "each", index)

    def _forget(self, step: StepProgress, kind: str, number: int) -> None:
        frame = f"{step.path}/{kind}[{number}]"
        if not within(self._focus, frame):
            step.passes.pop(number, None)
            pending = [frame]
            while pending:
                self.steps.pop(path := pending.pop(), None)
                pending += self._members.pop(path, ())


def _note(attempt: AttemptProgress, time: float, data: Mapping[str, Any]) -> None:
    status = data["status"]
    if not attempt.pauses:
        attempt.queued += data.get("waited", 0)
    attempt.resume(time)
    attempt.status, attempt.error = status, data.get("error")
    attempt.detail |= {name: data[name] for name in data.keys() - {"status", "error", *_LABEL}}
    if status == "waiting":
        attempt.pauses.append((time, None))
    elif status != "running":
        attempt.ended = time


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _around(path: str) -> Iterator[str]:
    """The paths of the steps that hold this one, innermost first."""
    while path := path.rpartition("/")[0]:
        if path[-1].isdigit():
            yield path


def _innermost_pass(path: str) -> str:
    ends = (found.end() for found in _PASS.finditer(path) if found[1] in ("each", "turn"))
    return path[: max(ends, default=0)]
