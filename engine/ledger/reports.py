"""What the ledger reports of a run. History stores the same records. Times are epoch seconds."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple, NotRequired, TypeAlias, TypedDict

#: With these statuses, a step has a result, or a planner has given its plan.
GOOD = ("succeeded", "recovered", "reused", "planned")
#: The kinds of step whose result comes from outside, so that a replay cannot work it out.
CALLS = ("skill", "graph", "ask", "receive", "sleep", "call")

#: The most entries that are read from a stream at once.
PAGE = 1000
#: An entry's ID, and its fields.
StreamEntry: TypeAlias = tuple[str, dict[str, str]]


class RunPlace(NamedTuple):
    """Where a run is in the list of all, which later runs do not change."""

    #: Milliseconds since the epoch.
    created: int
    id: str


class RunStream(NamedTuple):
    """A run's journal, or the stream that gets one entry when the run ends."""

    run: str
    name: Literal["events", "done"]


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened in a run."""

    id: str
    #: Such as `run`, `step` or `token`. The manual lists them, under Runs.
    type: str
    #: The step's path. None for `run` events.
    step: str | None
    attempt: int | None
    time: datetime
    data: dict[str, Any]


@dataclass(frozen=True, slots=True)
class StrandInfo:
    """What one strand is doing."""

    #: `due`, `held` or `waiting`.
    state: str
    at: str
    pool: str = ""
    #: If it is waiting: what for, and until when in milliseconds.
    reason: str = ""
    wake: int | None = None


class RunRecord(TypedDict):
    """Its `ended_at` is 0 until it has ended."""

    id: str
    tenant: str
    workflow: str
    #: That of a deployed workflow.
    version: int | None
    #: The idempotency key that it was submitted with.
    key: str | None
    #: The run that called it.
    parent: str | None
    status: str
    created_at: float
    started_at: float | None
    ended_at: float
    #: JSON text, left unparsed because it can be as large as 100 MiB.
    output: str | None
    error: dict[str, Any] | None
    tokens: int
    usd: float
    #: How many requests `usd` leaves out, since their price is unknown. Absent if there are none.
    unpriced: NotRequired[int]
    steps: int
    repairs: int
    #: These are absent too, unless it is a fork, has called other runs, or is being cancelled.
    fork_of: NotRequired[str]
    children: NotRequired[int]
    cancelling: NotRequired[bool]
    #: How many failed items its `each` steps and its children's have tolerated, if any.
    tolerated: NotRequired[int]
    labels: NotRequired[dict[str, str]]
    #: Why it needs an operator, if it does.
    attention: NotRequired[str]


class StepRecord(TypedDict):
    """One ended attempt at a step."""

    run_id: str
    #: Orders the attempts of a run, and is unique among them.
    seq: int
    path: str
    id: str | None
    kind: str
    skill: str | None
    status: str
    attempt: int
    started_at: float
    ended_at: float
    #: Seconds spent in the queue.
    waited: float
    tokens: int
    usd: float
    error: dict[str, Any] | None
    #: Guard decisions, nested calls and the branch taken.
    detail: dict[str, Any]
