"""Which workers are alive, and the claims of those that are not. `upkeep.lua` is the other half."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import redis

from stretto.engine.ledger.connection import Connection, key, pairs
from stretto.engine.ledger.pools import PoolInfo, WorkerReport, pools_in
from stretto.engine.ledger.records import RUN_FORMAT, dump, millis, parse
from stretto.engine.ledger.takeover import take_over

#: Seconds. A heartbeat waits only for a stale connection to be replaced.
_BRIEFLY = 0.05


class Heartbeat(NamedTuple):
    #: False if the ledger had forgotten the worker, or never knew it.
    known: bool
    #: By the ref of each strand that the worker has claimed, its holder.
    claims: dict[str, str]
    #: By the ID of each worker that is late, when it last beat, and how many seconds ago.
    late: dict[str, tuple[float, float]]


class Presence:
    """A subscription that the operating system closes when this process dies."""

    def __init__(self, connection: Connection, worker: str) -> None:
        self._connection = connection
        self._channel = key("presence", worker)
        self._socket = connection.redis.connection_pool.make_connection()
        self._subscribed = False
        # A child's copy of the socket would keep it open.
        os.register_at_fork(after_in_child=self._socket.disconnect)

    def keep(self) -> bool:
        """Whether it had been lost."""
        return self._connection.do(self._keep, patience=0)

    def close(self) -> None:
        self._subscribed = False
        self._socket.disconnect()

    def _keep(self, _: Any) -> bool:
        try:
            if self._subscribed and not self._socket.can_read(0):
                return False
        except redis.RedisError:
            pass
        lost = self._subscribed
        self.close()
        self._socket.send_command("SUBSCRIBE", self._channel)
        self._socket.read_response()
        self._subscribed = True
        return lost


class Workers:
    def __init__(self, connection: Connection, lease: float, max_losses: int) -> None:
        self._connection = connection
        self._lease = lease
        self._max_losses = max_losses

    def presence(self, worker: str) -> Presence:
        return Presence(self._connection, worker)

    def is_present(self, worker: str) -> bool:
        channel = key("presence", worker)
        return bool(self._connection.do(lambda redis: redis.pubsub_numsub(channel), 0)[0][1])

    def beat(self, worker: str, report: WorkerReport, late_after: float) -> Heartbeat:
        about = dump({**report, "format": RUN_FORMAT})
        request = {"worker": worker, "about": about, "late": millis(late_after)}
        reply = self._connection.ask("beat", request, _BRIEFLY)
        beats = {id: float(time) for id, time in pairs(reply["late"]).items()}
        late = {id: (time, (reply["now"] - time) / 1000) for id, time in beats.items()}
        return Heartbeat(reply["known"], pairs(reply["claims"]), late)

    def stops(self, worker: str) -> set[str]:
        """Its holders that have been asked to stop. It does not wait through an outage."""
        return set(self._connection.do(lambda redis: redis.smembers(key("stops", worker)), 0))

    def reclaim(self, claims: Mapping[str, str], overdue: int | None) -> int:
        """Free a lost task's claims, and say how many there were.

        If it was killed at a timeout, `overdue` is the index of the branch that it was running.
        """
        return self._free("reclaim", claims=claims, overdue=overdue is not None and overdue)

    def remove(self, worker: str, last_beat: float | None = None) -> int:
        """Free all its claims, unless it has beaten since. Without a beat, it is just leaving."""
        return self._free("remove_worker", worker=worker, beat=last_beat or False)

    def pools(self, patience: float | None = None) -> list[PoolInfo]:
        """Every pool that has a worker or has ever had work, by name."""
        return pools_in(self._connection.ask("pools", {"lease": millis(self._lease)}, patience))

    def served_pools(self) -> set[str]:
        """The pools that have a live worker."""
        return {pool for report in self._reports().values() for pool in report["pools"]}

    def take_over(self) -> list[str]:
        """Shut an earlier release out of this Redis, or else name its workers that still run."""
        earlier = [
            report["name"]
            for worker, report in self._reports().items()
            if report.get("format", 1) < RUN_FORMAT and self.is_present(worker)
        ]
        if not earlier:
            take_over(self._connection)
        return sorted(earlier)

    def _reports(self) -> dict[str, Any]:
        """By ID, of the workers whose lease has not run out."""
        since = millis(self._connection.time() - self._lease)
        alive = self._connection.do(
            lambda redis: redis.zrangebyscore(key("workers"), since, "+inf")
        )
        reports = zip(alive, self._connection.fields(key("pools"), alive), strict=True)
        return {worker: parse(report) for worker, report in reports if report}

    def _free(self, op: str, **request: Any) -> int:
        request["losses"] = self._max_losses
        return int(self._connection.change(op, request, _BRIEFLY)["freed"])
