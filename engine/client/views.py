"""What a client is told about a run and its steps."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from shlex import quote
from typing import Any

from stretto.engine.errors import RunNotFound
from stretto.engine.ledger.records import CONTROL, task_id
from stretto.engine.ledger.reports import RunRecord, StepRecord, StrandInfo


class Status(StrEnum):
    """`queued`, `running`, `waiting`, `succeeded`, `failed` or `cancelled`."""

    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def ended(self) -> bool:
        return self in ENDED


ENDED = (Status.SUCCEEDED, Status.FAILED, Status.CANCELLED)


@dataclass(frozen=True, slots=True)
class Waiting:
    """Something that a run cannot go on without."""

    #: `person`, `signal`, `timer`, `limit`, `pool` for a worker that is not there, or `code` for
    #: one whose workflow function agrees with the run's past.
    kind: str
    #: `question`; the signal's name; `start`, `sleep` or `retry`; the limit's name; the pool, or
    #: what workers lack; the line that disagrees, and how.
    name: str
    #: One step that is waiting for it.
    step: str
    until: datetime | None = None

    def __str__(self) -> str:
        if self.kind == "person":
            return "an answer to a question"
        if self.kind == "timer" and self.until:
            return f"a timer ({self.name}) until {self.until:%Y-%m-%d %H:%M:%S} UTC"
        if self.kind == "signal":
            return f"the signal '{self.name}'"
        if self.kind == "code":
            return f"code that agrees with its past: {self.name}"
        if self.kind == "limit":
            return f"room under the limit {self.name}"
        if self.name == CONTROL:
            return "a worker. Start one with `stretto worker -s SKILLS`"
        if " " in self.name:
            return f"a worker that has {self.name}"
        start = f"stretto worker -s SKILLS --pool {self.name}"
        return f"a worker for the pool '{self.name}'. Start one with `{start}`"


@dataclass(frozen=True, slots=True)
class Usage:
    tokens: int
    usd: float
    #: As the `steps` limit counts them, with those of child runs.
    steps: int
    #: How many requests `usd` leaves out, since their models' prices are unknown.
    unpriced: int = 0


@dataclass(frozen=True, slots=True)
class RunInfo:
    id: str
    workflow: str
    #: That of a deployed workflow.
    version: int | None
    tenant: str
    key: str | None
    parent: str | None
    status: Status
    #: Each a `Waiting`. In a wide fan-out, they come from a sample of 200 branches.
    waiting_for: tuple[Waiting, ...]
    #: `kind`, `step`, `message`, `type` and `traceback`, if the run failed.
    error: Mapping[str, Any] | None
    usage: Usage
    #: How many lost messages were sent again.
    repairs: int
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    #: The run that it was forked from.
    fork_of: str | None = field(default=None, kw_only=True)
    #: How many runs it has called itself.
    children: int = field(default=0, kw_only=True)
    #: How many failed items its `each` steps have tolerated, its children's too.
    tolerated: int = field(default=0, kw_only=True)
    #: It has been asked to stop, and its steps are ending or being undone.
    cancelling: bool = field(default=False, kw_only=True)
    labels: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    #: Why it needs a person, if it does: an undo failed, or it waits for code that no worker has.
    attention: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True)
class StepInfo:
    """One attempt of a step."""

    path: str
    id: str | None
    kind: str
    skill: str | None
    status: str
    attempt: int
    started_at: datetime
    ended_at: datetime
    #: Seconds spent in the queue.
    waited: float
    tokens: int
    usd: float
    error: Mapping[str, Any] | None
    #: Among others: `guards` (their decisions), `calls` (made through `ctx.call`) and `seconds`.
    detail: Mapping[str, Any]
    #: As Flower shows it, and as `Client.checkpoints` takes it.
    task_id: str


@dataclass(frozen=True, slots=True)
class Question:
    """An open question: an `ask`, a graph's interrupt, or a plan that needs approval."""

    #: Its step's `id` or its graph node if no other open question has that too, and else `step`.
    id: str
    #: Its path, which names it for good.
    step: str
    text: str
    choices: Sequence[Any] | None
    schema: Mapping[str, Any] | None
    #: What there is to decide on: the plan, or the value that was given to `interrupt`.
    details: Any
    asked_at: datetime
    until: datetime | None
    #: The names and roles of those who may answer. Without any, anyone may.
    approvers: Sequence[str] = field(default_factory=list)
    #: How many different people must agree.
    quorum: int = 1
    #: Those whose answers wait for that.
    answered_by: Sequence[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Person:
    """Whoever answers a question."""

    name: str
    roles: Collection[str] = ()


@dataclass(frozen=True, slots=True)
class WorkflowInfo:
    """A deployed workflow's latest version."""

    name: str
    #: 0 for a function that workers publish, and that is not deployed.
    version: int
    description: str
    #: Each input's JSON Schema. None if it takes any.
    inputs: Mapping[str, Mapping[str, Any]] | None
    #: Its cron time and zone.
    schedule: str | None
    next_run: datetime | None
    #: The one to which it is private. None if all share it.
    tenant: str | None = None


@dataclass(frozen=True, slots=True)
class EventToken:
    """Lets whoever has it read one run's events from the API, for a short time."""

    token: str = field(repr=False)
    #: After the API's address, this is the URL for `EventSource`. It holds the token.
    path: str = field(repr=False)
    expires_at: datetime


@dataclass(frozen=True, slots=True)
class ThreadInfo:
    """A named thread, as the last step that succeeded left it."""

    graph: str | None
    state: Mapping[str, Any]


def no_such_run(id: str) -> RunNotFound:
    return RunNotFound(f"There is no run {id}. `stretto runs` lists them.")


def lost_run(id: str, tenant: str, key: str) -> RunNotFound:
    return RunNotFound(
        f"The key {key!r} belongs to run {id}, which has ended, but is not in the history. If that "
        "database was lost, restore it. To do the run's work again, use a new key, or free this "
        f"one with `stretto delete --key {quote(key)} --tenant {quote(tenant)}`."
    )


def no_such_key(tenant: str, key: str) -> RunNotFound:
    return RunNotFound(f"The tenant '{tenant}' has no run with the key '{key}'.")


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def step_info(record: StepRecord) -> StepInfo:
    fields: dict[str, Any] = {
        name: v for name, v in record.items() if name not in ("run_id", "seq")
    }
    fields.update({name: _time(fields[name]) for name in ("started_at", "ended_at")})
    task = record["detail"].get("task_id") or task_id(record["run_id"], record["path"])
    return StepInfo(**fields, task_id=task)


def run_info(
    record: RunRecord, strands: Iterable[StrandInfo] = (), served: Collection[str] = ()
) -> RunInfo:
    """`strands` is a sample of the run's, and `served` the pools that have workers."""
    waits = [_waiting(strand, served) for strand in strands]
    status = Status(record["status"])
    if status is Status.RUNNING and waits and all(waits):
        status = Status.WAITING
    distinct = {(wait.kind, wait.name): wait for wait in reversed(waits) if wait}
    return RunInfo(
        id=record["id"],
        workflow=record["workflow"],
        version=record["version"],
        tenant=record["tenant"],
        key=record["key"],
        parent=record["parent"],
        status=status,
        waiting_for=tuple(distinct.values()),
        error=record["error"],
        usage=Usage(record["tokens"], record["usd"], record["steps"], record.get("unpriced", 0)),
        repairs=record["repairs"],
        created_at=_time(record["created_at"]),
        started_at=_time(record["started_at"]) if record["started_at"] else None,
        ended_at=_time(record["ended_at"]) if record["ended_at"] else None,
        fork_of=record.get("fork_of"),
        children=record.get("children", 0),
        tolerated=record.get("tolerated", 0),
        cancelling=record.get("cancelling", False),
        labels=record.get("labels", {}),
        attention=record.get("attention"),
    )


def _waiting(strand: StrandInfo, served: Collection[str]) -> Waiting | None:
    step = strand.at
    if strand.state == "waiting" and strand.reason == "question":
        return Waiting("person", "question", step, _wake(strand))
    kind, _, name = strand.reason.partition(":")
    if strand.state == "waiting" and kind in ("signal", "code"):
        return Waiting(kind, name, step, _wake(strand) if kind == "signal" else None)
    # Timers, limits and lost claims need a worker too, to wake them.
    if not served:
        return Waiting("pool", strand.pool if strand.state == "due" else CONTROL, step)
    if strand.state == "due" and strand.pool not in served:
        return Waiting("pool", strand.pool, step)
    if strand.state != "waiting":
        return None
    if name:
        return Waiting("limit" if kind == "limit" else "pool", name, step)
    return Waiting("timer", kind, step, _wake(strand))


def _wake(strand: StrandInfo) -> datetime | None:
    return moment(strand.wake) if strand.wake else None


def moment(milliseconds: float) -> datetime:
    return _time(min(milliseconds / 1000, 2.5e11))  # A datetime ends in the year 9999.
