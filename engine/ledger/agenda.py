"""Timers, and the *agenda*: all work that is due and unclaimed. `upkeep.lua` is the other half."""

from typing import NamedTuple

from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.records import millis, parse


class Woken(NamedTuple):
    #: Seconds until the next timer, deadline or look at a gate, if there is one.
    next_in: float | None
    #: The pools whose oldest work has been due for longer than the grace.
    overdue: list[str]


class Sleeper(NamedTuple):
    run: str
    pool: str
    reason: str


class Agenda:
    """`grace` is the seconds for which work must be overtaken, and then unclaimed, to be lost."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def wake(self, grace: float) -> Woken:
        """Fire the timers and deadlines that have passed, and open the gates that have room."""
        reply = self._connection.change("wake", {"grace": millis(grace)}, patience=0)
        if reply["stopping"]:
            self._connection.change("go_on_stopping", {}, patience=0)
            return Woken(0, list(reply["overdue"]))
        soonest = min(
            (reply[name] for name in ("timer", "deadline", "gate") if name in reply), default=None
        )
        left = None if soonest is None else max(0, soonest - reply["now"]) / 1000
        return Woken(left, list(reply["overdue"]))

    def repair(self, pool: str, queue_is_empty: bool, grace: float) -> int:
        """Send a pool's lost work again, and say how much there was."""
        request = {"pool": pool, "empty": queue_is_empty, "grace": millis(grace)}
        return len(self._connection.change("repair", request, patience=0).get("woken", ()))

    def lift_time_limit(self, run: str) -> None:
        self._connection.do(lambda redis: redis.zrem(key("deadlines"), run))

    def delay_timers(self, seconds: float, run: str, strand: str) -> None:
        """All but that of this strand, as if time had stood still while it was held."""
        timers = self._connection.do(
            lambda redis: redis.zrange(key("timers"), 0, -1, withscores=True)
        )
        later = {ref: time + millis(seconds) for ref, time in timers if ref != f"{run}|{strand}"}
        if later:
            self._connection.do(lambda redis: redis.zadd(key("timers"), later, xx=True))

    def count_late(self, seconds: float) -> int:
        """The timers and deadlines that passed so long ago, and have not fired."""
        before = millis(self._connection.time() - seconds)
        counts = self._connection.each(
            ["timers", "deadlines"], lambda pipeline, name: pipeline.zcount(key(name), 0, before)
        )
        return int(sum(counts))

    def about_to_wake(self, most: int) -> list[Sleeper]:
        """The strands whose timers fire within a second."""
        until = millis(self._connection.time() + 1)
        refs = self._connection.do(
            lambda redis: redis.zrangebyscore(key("timers"), 0, until, 0, most)
        )
        places = [ref.split("|", 1) for ref in refs]
        texts = self._connection.each(
            places, lambda pipeline, place: pipeline.hget(key("run", place[0], "strands"), place[1])
        )
        strands = ((run, parse(text)) for (run, _), text in zip(places, texts, strict=True) if text)
        return [Sleeper(run, strand["pool"], strand.get("reason", "")) for run, strand in strands]
