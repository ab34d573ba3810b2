"""What has happened inside one step, over all its attempts. Times are epoch seconds."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

#: Of each kind, the latest so many are kept. The step's events have them all.
MOST = 200
_NODE_ENDS = {"finished": "succeeded", "failed": "failed", "interrupted": "interrupted"}


@dataclass(slots=True, eq=False)
class NodeVisit:
    """One run of a node of a LangGraph graph."""

    #: In a subgraph, with the nodes around it: `outer/inner`.
    name: str
    #: Nodes that run side by side have the same.
    round: int
    began: float
    ended: float | None = None
    status: str = "running"
    #: Its `tool_call` and `tool_result` events.
    tools: list[Mapping[str, Any]] = field(default_factory=list)

    def seconds(self, now: float) -> float:
        return max(0, (self.ended or now) - self.began)


@dataclass(slots=True)
class PastQuestion:
    path: str
    text: str
    asked: float
    #: `open`, `answered` or `closed`.
    status: str = "open"
    ended: float | None = None
    by: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Inside:
    nodes: deque[NodeVisit] = field(default_factory=lambda: deque(maxlen=MOST))
    questions: deque[PastQuestion] = field(default_factory=lambda: deque(maxlen=MOST))
    #: Of skills, and of models.
    calls: deque[Mapping[str, Any]] = field(default_factory=lambda: deque(maxlen=MOST))
    requests: deque[Mapping[str, Any]] = field(default_factory=lambda: deque(maxlen=MOST))
    _round: int = 0
    _has_round_ended: bool = False

    def note_node(self, time: float, name: str, state: str) -> None:
        is_outermost = "/" not in name
        if state == "started":
            if is_outermost and self._has_round_ended:
                self._round, self._has_round_ended = self._round + 1, False
            self.nodes.append(NodeVisit(name, self._round, time))
        elif visit := self._running(name):
            visit.status, visit.ended = _NODE_ENDS[state], time
            self._has_round_ended |= is_outermost

    def note_tool(self, data: Mapping[str, Any]) -> None:
        if (visit := self._running(data.get("node", ""))) and len(visit.tools) < MOST:
            visit.tools.append(data)

    def note_question(self, path: str, time: float, data: Mapping[str, Any]) -> None:
        status = data["status"]
        asked = next((one for one in self.questions if one.path == path and not one.ended), None)
        if status == "open" and not asked:
            self.questions.append(PastQuestion(path, data["text"], time))
        elif asked and status != "open":
            asked.by += [data["by"]] if "by" in data and data["by"] not in asked.by else []
            if status != "counted":
                asked.status, asked.ended = status, time

    def note_pause_or_end(self, time: float, data: Mapping[str, Any]) -> None:
        """Of an attempt. What it only reused is listed already."""
        for kept, name in ((self.calls, "calls"), (self.requests, "requests")):
            is_first = not kept
            kept.extend(one for one in data.get(name, ()) if is_first or one["status"] != "reused")
        self.stop_nodes(time, data["status"])

    def stop_nodes(self, time: float, status: str) -> None:
        """A node that raises reports no end. Of several that were running, any may have."""
        running = [one for one in self.nodes if one.ended is None]
        alone = len({one.name.partition("/")[0] for one in running}) == 1
        is_known = any(one.status == "failed" and one.round == self._round for one in self.nodes)
        failed = status in ("failed", "retrying") and alone and not is_known
        for visit in running:
            visit.status = (
                "failed" if failed else "interrupted" if status == "waiting" else "cancelled"
            )
            visit.ended = time
        self._has_round_ended = bool(self.nodes)

    def _running(self, name: str) -> NodeVisit | None:
        return next((one for one in self.nodes if one.name == name and one.ended is None), None)
