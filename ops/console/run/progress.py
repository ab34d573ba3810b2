"""What is known of one step, and of a fan-out's items. Times are epoch seconds."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from stretto.ops.console.run.inside import Inside

#: With these, a step has not ended.
GOING = ("running", "waiting", "retrying")
#: With these, it is yet to end.
AHEAD = ("pending", "queued", *GOING)
#: How many items, failed items and turns a trace remembers.
KEPT = 100
_MOST_ATTEMPTS = 50
_MOST_TEXT = 20_000
_DONE, _FAILED = 1, 2
_FAILURE = re.compile(bytes([_FAILED]))


@dataclass(slots=True)
class AttemptProgress:
    number: int
    began: float
    status: str = "running"
    ended: float | None = None
    #: Seconds in the queue before it began.
    queued: float = 0
    #: From when to when it waited for a person or a limit.
    pauses: list[tuple[float, float | None]] = field(default_factory=list)
    error: Mapping[str, Any] | None = None
    #: The rest of what its events said, as in `StepInfo.detail`.
    detail: dict[str, Any] = field(default_factory=dict)

    def resume(self, time: float) -> None:
        if self.pauses and self.pauses[-1][1] is None:
            self.pauses[-1] = self.pauses[-1][0], time


@dataclass(slots=True)
class ItemMarks:
    """A byte for each item of an `each`."""

    #: How many steps its body has.
    length: int
    total: int = 0
    _marks: bytearray = field(default_factory=bytearray)

    def mark(self, index: int, *, done: bool = False, failed: bool = False) -> None:
        self._marks += bytes(max(0, index + 1 - len(self._marks)))
        self._marks[index] = _FAILED if failed else _DONE if done else 0

    @property
    def done(self) -> int:
        return self._marks.count(_DONE)

    @property
    def failed(self) -> int:
        return self._marks.count(_FAILED)

    def failures(self, most: int) -> list[int]:
        """The first items that failed."""
        return [found.start() for found in islice(_FAILURE.finditer(self._marks), most)]


@dataclass(slots=True)
class StepProgress:
    """Of the step, or the planner's call, at a path."""

    path: str
    #: Empty from a retry of the run until that reaches it.
    status: str = ""
    #: Its `kind`, and any `skill` and `id`.
    label: dict[str, str] = field(default_factory=dict)
    attempts: list[AttemptProgress] = field(default_factory=list)
    #: Over all attempts, and with the steps inside it.
    tokens: int = 0
    usd: float = 0
    unpriced: int = 0
    #: The numbers of the items, turns, visits or plans inside it that are remembered.
    passes: dict[int, None] = field(default_factory=dict)
    items: ItemMarks | None = None
    #: What it last gave to `ctx.progress`, and the end of what it has given to `ctx.token`.
    notice: Mapping[str, Any] | None = None
    text: str = ""
    #: In a `dag` with `next`, the places of the edges that it took, once it has ended.
    edges: list[int] | None = None
    #: The run that it called.
    child: str | None = None
    undo_error: Mapping[str, Any] | None = None
    #: Of the steps inside it, and inside the run that it called.
    undone: int = 0
    undos_failed: int = 0
    inside: Inside | None = None

    @property
    def detail(self) -> Mapping[str, Any]:
        return self.attempts[-1].detail if self.attempts else {}

    @property
    def open(self) -> AttemptProgress | None:
        return self.attempts[-1] if self.attempts and self.attempts[-1].ended is None else None

    def begin(self, number: int, time: float) -> AttemptProgress:
        self.attempts = [*self.attempts[-_MOST_ATTEMPTS + 1 :], AttemptProgress(number, time)]
        self.status, self.notice, self.text = "running", None, ""
        return self.attempts[-1]

    def entered(self) -> Inside:
        """Most steps have nothing inside, so it is made when it is needed."""
        self.inside = self.inside or Inside()
        return self.inside

    def say(self, text: str) -> None:
        self.text = (self.text + text)[-_MOST_TEXT:]

    def seconds(self, now: float) -> float | None:
        """Those of its last attempt."""
        if not self.attempts:
            return None
        last = self.attempts[-1]
        took = max(0, (last.ended or now) - last.began)
        return float(last.detail.get("seconds", took)) if last.ended and not last.pauses else took
