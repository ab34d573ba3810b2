"""What a client is told about a run and its steps."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from stretto.engine.history.records import RunRecord, StepRecord
from stretto.engine.ledger.records import CONTROL


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def ended(self) -> bool:
        return self in (Status.SUCCEEDED, Status.FAILED, Status.CANCELLED)


@dataclass(frozen=True, slots=True)
class Waiting:
    """Something that a run cannot go on without."""

    #: `timer`, `limit`, or `pool` for a worker that is not there.
    kind: str
    #: `sleep` or `retry` for a timer; the limit's name; the pool, or what its workers lack.
    name: str
    #: One step that is waiting for it.
    step: str
    until: datetime | None = None

    def __str__(self) -> str:
        if self.kind == "timer" and self.until:
            return f"a timer ({self.name}) until {self.until:%Y-%m-%d %H:%M:%S} UTC"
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


@dataclass(frozen=True, slots=True)
class RunInfo:
    id: str
    workflow: str
    tenant: str
    key: str | None
    parent: str | None
    status: Status
    waiting_for: tuple[Waiting, ...]
    #: `kind`, `step`, `message`, `type` and `traceback`, if the run failed.
    error: Mapping[str, Any] | None
    usage: Usage
    #: How many lost messages were sent again.
    repairs: int
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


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


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def step_info(record: StepRecord) -> StepInfo:
    fields: dict[str, Any] = {
        name: v for name, v in record.items() if name not in ("run_id", "seq")
    }
    fields.update({name: _time(fields[name]) for name in ("started_at", "ended_at")})
    return StepInfo(**fields)


def run_info(
    record: RunRecord, strands: Iterable[Mapping[str, Any]] = (), served: Collection[str] = ()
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
        tenant=record["tenant"],
        key=record["key"],
        parent=record["parent"],
        status=status,
        waiting_for=tuple(distinct.values()),
        error=record["error"],
        usage=Usage(record["tokens"], record["usd"], record["steps"]),
        repairs=record["repairs"],
        created_at=_time(record["created_at"]),
        started_at=_time(record["started_at"]) if record["started_at"] else None,
        ended_at=_time(record["ended_at"]) if record["ended_at"] else None,
    )


def _waiting(strand: Mapping[str, Any], served: Collection[str]) -> Waiting | None:
    step = strand["at"]
    # Timers, limits and lost claims need a worker too, to wake them.
    if not served:
        return Waiting("pool", strand["pool"] if strand["state"] == "due" else CONTROL, step)
    if strand["state"] == "due" and strand["pool"] not in served:
        return Waiting("pool", strand["pool"], step)
    if strand["state"] != "waiting":
        return None
    kind, _, name = strand["reason"].partition(":")
    if name:
        return Waiting("limit" if kind == "limit" else "pool", name, step)
    return Waiting("timer", kind, step, _time(min(int(strand["wake"]) / 1000, 2.5e11)))
