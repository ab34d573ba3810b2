"""A handle on a deployed workflow's schedule."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple, Protocol, TypeAlias

from stretto.compose.chunks import chunked
from stretto.engine.client.order import check_name
from stretto.engine.client.run import Run
from stretto.engine.client.views import Status

#: A date, a time, or how long ago.
PastTime: TypeAlias = str | date | timedelta

#: How many runs a backfill starts between two reports of its progress.
_STRIDE = 100


@dataclass(frozen=True, slots=True)
class ScheduledRun:
    id: str
    #: In the schedule's zone.
    scheduled_at: datetime
    #: `schedule`, `trigger` or `backfill`.
    cause: str
    #: None if the run has left Redis, and history is out of reach.
    status: Status | None
    #: As in `RunInfo`.
    attention: str | None = None
    tolerated: int = 0


@dataclass(frozen=True, slots=True)
class ScheduleInfo:
    #: That of its workflow.
    name: str
    cron: str
    timezone: str
    overlap: str
    in_words: str
    #: That of its runs.
    tenant: str
    paused_at: datetime | None
    #: The next five, in its zone, or none while it is paused. The first may be overdue.
    next_runs: list[datetime]
    #: Newest first: ten at most or, in a list of schedules, one.
    last_runs: list[ScheduledRun]


@dataclass(frozen=True, slots=True)
class Backfill:
    #: Those that it started or, in a dry run, would start. Oldest first, in the schedule's zone.
    times: list[datetime]
    #: The IDs of their runs.
    runs: list[str]
    #: How many times of the period already had a run.
    skipped: int


class ScheduleTransport(Protocol):
    """`ScheduleHandle` describes the methods. With a tenant, another's schedule is not there."""

    def all(self, tenant: str | None) -> list[ScheduleInfo]: ...

    def info(self, name: str, tenant: str | None) -> ScheduleInfo: ...

    def pause(self, name: str, tenant: str | None) -> ScheduleInfo: ...

    def resume(self, name: str, tenant: str | None) -> ScheduleInfo: ...

    def trigger(self, name: str, tenant: str | None, key: str | None) -> Run: ...

    def backfill(
        self, name: str, tenant: str | None, since: str, until: str | None, *, dry_run: bool
    ) -> Backfill: ...


class ScheduleHandle:
    """Get one from `Client.schedule`. Its methods raise `InvalidWorkflow` if there is no such."""

    def __init__(self, transport: ScheduleTransport, name: str, tenant: str | None) -> None:
        self.name = name
        self._transport = transport
        self._tenant = tenant

    def __repr__(self) -> str:
        return f"<Schedule {self.name}>"

    def info(self) -> ScheduleInfo:
        return self._transport.info(self.name, self._tenant)

    def pause(self) -> ScheduleInfo:
        """It stays paused when it is deployed again. Runs that it has started go on."""
        return self._transport.pause(self.name, self._tenant)

    def resume(self) -> ScheduleInfo:
        """From its next time. `backfill` starts those that have passed."""
        return self._transport.resume(self.name, self._tenant)

    def trigger(self, key: str | None = None) -> Run:
        """Start a run for the present moment, even while it is paused. `key` is as in `submit`."""
        if key is not None:
            check_name("key", key)
        return self._transport.trigger(self.name, self._tenant, key)

    def backfill(
        self,
        since: PastTime,
        until: PastTime | None = None,
        *,
        dry_run: bool = False,
        progress: Callable[[int, int], object] | None = None,
    ) -> Backfill:
        """Start a run for each time from `since` to just before `until` that has had none.

        A time without a zone is in the schedule's. `progress` is told how many of how many are
        done. It is safe to interrupt and to repeat. Raises `InvalidInput`.
        """
        name, tenant, backfill = self.name, self._tenant, self._transport.backfill
        end = None if until is None else past_text(until)
        plan = backfill(name, tenant, past_text(since), end, dry_run=True)
        if dry_run:
            return plan
        times: list[datetime] = []
        runs: list[str] = []
        for stride in strides(plan.times):
            part = backfill(name, tenant, stride.since, stride.until, dry_run=False)
            times += part.times
            runs += part.runs
            if progress:
                progress(stride.done, len(plan.times))
        return Backfill(times, runs, plan.skipped + len(plan.times) - len(times))


class Stride(NamedTuple):
    """The period of one request of a backfill. It just takes in its times."""

    since: str
    until: str
    #: How many of all the times are done after it.
    done: int


def strides(times: Sequence[datetime]) -> Iterator[Stride]:
    done = 0
    for some in chunked(times, _STRIDE):
        done += len(some)
        # Not by adding a second, which goes astray in an hour that the clocks repeat.
        until = some[-1].replace(microsecond=500_000)
        yield Stride(some[0].isoformat(), until.isoformat(), done)


def past_text(time: PastTime) -> str:
    if isinstance(time, timedelta):
        return f"{time.total_seconds()}s"
    return time.isoformat() if isinstance(time, date) else str(time)
