"""When schedules fire, and what they have started. `schedule.lua` is the other half."""

from collections.abc import Sequence
from typing import NamedTuple

from stretto.compose.chunks import chunked
from stretto.compose.schedule import Schedule
from stretto.engine.ledger.connection import Connection, key, pairs
from stretto.engine.ledger.records import dump, millis

#: The most times that one call of the script looks up.
_AT_ONCE = 500


class ScheduleState(NamedTuple):
    #: Both in milliseconds.
    due: float | None
    paused_at: int | None


class FiredRun(NamedTuple):
    id: str
    #: The one that it is for, in milliseconds.
    time: int
    cause: str


class Schedules:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def due(self, patience: float | None = 0) -> tuple[float, dict[str, float]]:
        """The time in seconds, and by name the millisecond at which each schedule fell due."""
        reply = self._connection.ask("schedules", {}, patience)
        return reply["now"] / 1000, {name: float(at) for name, at in pairs(reply["due"]).items()}

    def time(self) -> float:
        """In seconds, on the clock by which schedules fire."""
        return self.due(patience=None)[0]

    def state(self, name: str) -> ScheduleState:
        home, index = key("workflow", name), key("schedules")
        due, paused = self._connection.do(
            lambda redis: redis.pipeline().zscore(index, name).hget(home, "paused").execute()
        )
        return ScheduleState(due, int(paused) if paused else None)

    def last_runs(self, name: str) -> list[FiredRun]:
        """Newest first."""
        found = self._connection.do(lambda redis: redis.lrange(key("fired", name), 0, -1))
        return [FiredRun(id, int(time), cause) for id, time, cause in map(str.split, found)]

    def is_running(self, name: str) -> bool:
        """Whether the last run that it started by itself is still going."""
        last = self._connection.do(lambda redis: redis.hget(key("workflow", name), "last"))
        header, ended = self._connection.fields(key("run", last or ""), ["header", "ended"])
        return bool(header and not ended)

    def pause(self, name: str, schedule: Schedule) -> bool:
        """False if that is no longer its schedule."""
        request = {"name": name, "schedule": timing_text(schedule)}
        return "outdated" not in self._connection.ask("pause_schedule", request)

    def resume(self, name: str, schedule: Schedule) -> bool:
        """False if that is no longer its schedule."""
        request = {"name": name, **self.beginning(schedule)}
        return "outdated" not in self._connection.ask("resume_schedule", request)

    def beginning(self, schedule: Schedule | None) -> dict[str, object]:
        """The fields of a request that starts a schedule from now."""
        first = schedule and schedule.after(self.time())
        return {"schedule": timing_text(schedule), "first": millis(first) if first else False}

    def unstarted(self, name: str, times: Sequence[float]) -> tuple[list[float], float]:
        """Those that have had no run, and from when on that is known. All are in seconds."""
        found: list[float] = []
        known = 0
        for some in chunked(map(millis, times), _AT_ONCE):
            reply = self._connection.ask("unstarted_times", {"name": name, "times": some})
            found += [int(time) / 1000 for time in reply["times"]]
            known = reply["known"]
        return found, known / 1000


def timing_text(schedule: Schedule | None) -> str:
    return dump(schedule and [schedule.cron, schedule.timezone])
