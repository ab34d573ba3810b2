"""Schedules, read and changed in Redis."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, takewhile
from math import ceil
from zoneinfo import ZoneInfo

from stretto.compose.catalog import Deployment
from stretto.compose.durations import parse_past
from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.hints import nearest
from stretto.compose.schedule import Schedule
from stretto.engine.archive.archive import NobodyToAsk
from stretto.engine.client.deployments import NotDeployed
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.firing import order_for, schedule_of
from stretto.engine.client.order import Order
from stretto.engine.client.schedules import Backfill, ScheduledRun, ScheduleInfo
from stretto.engine.client.views import moment
from stretto.engine.errors import RunNotFound
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.ledger.records import Allowance

_NEXT_RUNS = 5
#: The most times in a backfill's period. More are likelier to be a mistyped date than meant.
MOST_TIMES = 10_000


class DirectSchedules:
    """Implements `ScheduleTransport`. An `allowance` is that of the API key that pays."""

    def __init__(
        self,
        ledger: Ledger,
        submit: Callable[[Order], DirectRun],
        get: Callable[[str, str | None], DirectRun],
    ) -> None:
        self._ledger = ledger
        self._schedules = ledger.schedules
        self._submit = submit
        self._get = get

    def all(self, tenant: str | None) -> list[ScheduleInfo]:
        return [self._describe(*one, tenant, 1) for one in self._scheduled(tenant)]

    def info(self, name: str, tenant: str | None) -> ScheduleInfo:
        return self._describe(*self._find(name, tenant), tenant, None)

    def pause(self, name: str, tenant: str | None) -> ScheduleInfo:
        return self._change(self._schedules.pause, name, tenant)

    def resume(self, name: str, tenant: str | None) -> ScheduleInfo:
        return self._change(self._schedules.resume, name, tenant)

    def trigger(
        self, name: str, tenant: str | None, key: str | None, allowance: Allowance | None = None
    ) -> DirectRun:
        order = order_for(*self._find(name, tenant), self._schedules.time(), "trigger")
        return self._submit(replace(order, key=key, allowance=allowance))

    def backfill(
        self,
        name: str,
        tenant: str | None,
        since: str,
        until: str | None,
        *,
        dry_run: bool,
        allowance: Allowance | None = None,
    ) -> Backfill:
        deployed, schedule = self._find(name, tenant)
        period = _times(schedule, since, until, self._schedules.time())
        times, known = self._schedules.unstarted(name, period)
        if times and times[0] < known:
            first = schedule.local(ceil(known)).isoformat()
            cause = f"There is no record of which times before {first} have had a run."
            raise InvalidInput([Problem(cause, "Begin then or later, so that none runs twice.")])
        runs: dict[float, str] = {}
        if not dry_run:
            for time in times:
                order = order_for(deployed, schedule, time, "backfill")
                # There is no run if someone else has just started this time.
                if id := self._submit(replace(order, allowance=allowance)).id:
                    runs[time] = id
            times = list(runs)
        return Backfill([*map(schedule.local, times)], [*runs.values()], len(period) - len(times))

    def _change(
        self, change: Callable[[str, Schedule], bool], name: str, tenant: str | None
    ) -> ScheduleInfo:
        if not change(name, self._find(name, tenant)[1]):
            cause = f"The workflow {name!r} has just been deployed with another schedule."
            raise InvalidInput([Problem(cause, "Look at that, and try again.")])
        return self.info(name, tenant)

    def _scheduled(self, tenant: str | None) -> Iterator[tuple[Deployment, Schedule]]:
        for _, deployed in sorted(self._ledger.catalog.read().workflows.items()):
            if tenant in (None, deployed.tenant) and (schedule := schedule_of(deployed)):
                yield deployed, schedule

    def _find(self, name: str, tenant: str | None) -> tuple[Deployment, Schedule]:
        deployed = self._ledger.catalog.read().workflows.get(name)
        if deployed and tenant in (None, deployed.tenant) and (schedule := schedule_of(deployed)):
            return deployed, schedule
        hint = nearest(name, [one.name for one, _ in self._scheduled(tenant)])
        fix = hint or "Deploy a workflow that has a `schedule`. `stretto schedule list` has those."
        raise NotDeployed([Problem(f"There is no schedule {name!r:.80}.", fix)])

    def _describe(
        self, deployed: Deployment, schedule: Schedule, tenant: str | None, runs: int | None
    ) -> ScheduleInfo:
        due, paused_at = self._schedules.state(deployed.name)
        coming = []
        if due:
            later = schedule.following(due / 1000, max(due, self._ledger.now()) / 1000)
            coming = [schedule.local(time) for time in (due / 1000, later) if time]
            coming += islice(schedule.times(later), _NEXT_RUNS - 2) if later else ()
        return ScheduleInfo(
            name=deployed.name,
            cron=schedule.cron,
            timezone=schedule.timezone,
            overlap=schedule.overlap,
            in_words=schedule.in_words(),
            tenant=deployed.tenant,
            paused_at=moment(paused_at) if paused_at else None,
            next_runs=coming,
            last_runs=list(islice(self._last_runs(deployed.name, tenant, schedule), runs)),
        )

    def _last_runs(
        self, name: str, tenant: str | None, schedule: Schedule
    ) -> Iterator[ScheduledRun]:
        for id, time, cause in self._schedules.last_runs(name):
            scheduled_at = schedule.local(time / 1000)
            try:
                info = self._get(id, tenant).info()
            except RunNotFound:  # It has been erased, or was another tenant's.
                continue
            except NobodyToAsk:
                yield ScheduledRun(id, scheduled_at, cause, None)
            else:
                yield ScheduledRun(
                    id, scheduled_at, cause, info.status, info.attention, info.tolerated
                )


def _times(schedule: Schedule, since: str, until: str | None, now: float) -> list[float]:
    """Those from `since` to just before `until` that have passed. Raises `InvalidInput`."""
    if schedule.drifts:
        cause = f"`{schedule.cron}` counts from its last run, so it has no fixed times to fill."
        raise InvalidInput([Problem(cause, "Trigger it, or give it `@every` or a cron time.")])
    zone = ZoneInfo(schedule.timezone)
    try:
        start = parse_past(since, zone).timestamp()
        end = now if until is None else min(now, parse_past(until, zone).timestamp())
    except ValueError as error:
        raise InvalidInput([Problem(str(error))]) from None
    if not 0 <= start < end:
        cause = "A backfill must begin in the past, after 1970, and before it ends."
        raise InvalidInput([Problem(cause, "Check `since` and `until`, which is left out.")])
    every = (time.timestamp() for time in schedule.times(start - 0.001))
    times = list(islice(takewhile(lambda time: time < end, every), MOST_TIMES + 1))
    if len(times) > MOST_TIMES:
        fix = f"Check the dates, or first go until {schedule.local(times[-1]).isoformat()}."
        raise InvalidInput([Problem(f"The period has over {MOST_TIMES:,} of its times.", fix)])
    return times
