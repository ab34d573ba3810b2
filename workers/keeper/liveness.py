"""Shows that this worker is alive, and frees the claims of workers and tasks that are not."""

import logging
import time
from collections.abc import Callable

from stretto.engine.calls.worker import WorkerContext
from stretto.engine.errors import Unreachable
from stretto.engine.ledger.pools import WorkerReport
from stretto.engine.ledger.workers import Heartbeat
from stretto.workers.keeper.children import ChildMonitor
from stretto.workers.keeper.duties import Duty

log = logging.getLogger(__name__)

BEAT = 0.25
#: A worker this many seconds late is dead if its connection is gone. Otherwise it has its lease.
LATE = 1.0
#: Seconds that workers have to follow a failover which this one has noticed.
FAILOVER_GRACE = 5.0


class Liveness(Duty):
    def __init__(
        self, context: WorkerContext, children: ChildMonitor, describe: Callable[[], WorkerReport]
    ) -> None:
        self._describe = describe
        self._context = context
        self._children = children
        self._workers = context.ledger.workers
        self._worker = context.activity.worker_id
        self._lease = context.settings.lease
        self._presence = self._workers.presence(self._worker)
        # Before the first of these times it calls no worker dead, and before the second none for
        # its lease alone. Redis may have just come back, and the others need a moment to reach it.
        self._judge_from = time.monotonic() + LATE
        self._leases_from = self._judge_from
        self._published = False

    def tick(self) -> float:
        began = time.monotonic()
        try:
            beat = self._beat()
        except Unreachable:
            self._judge_from, self._published = time.monotonic() + self._lease, False
            raise
        if time.monotonic() - began > LATE:  # Redis stalled, so everyone is late.
            self._leases_from = time.monotonic() + self._lease
            self._await_others()
        self._free_orphans(beat.claims)
        for worker, (last_beat, silence) in beat.late.items():
            if self._is_dead(worker, silence):
                freed = self._workers.remove(worker, last_beat)
                log.warning("worker.lost: %s; steps that it had: %d", worker, freed)
        return BEAT

    def close(self) -> None:
        self._workers.remove(self._worker)
        self._presence.close()

    def _beat(self) -> Heartbeat:
        if self._presence.keep():
            self._await_others()
        beat = self._workers.beat(self._worker, self._describe(), LATE)
        # Again after an outage, or if Redis has been emptied.
        if not (self._published and beat.known):
            self._context.ledger.catalog.publish(self._context.registry.catalog)
            self._published = True
        return beat

    def _await_others(self) -> None:
        """Judge no worker for a while: after a failover, they need time to reach the new master."""
        self._judge_from = max(self._judge_from, time.monotonic() + FAILOVER_GRACE)

    def _is_dead(self, worker: str, silence: float) -> bool:
        now = time.monotonic()
        if now < self._judge_from:
            return False
        if silence > self._lease and now >= self._leases_from:
            return True
        return not self._workers.is_present(worker)

    def _free_orphans(self, claims: dict[str, str]) -> None:
        """The claims were read first, so a holder that is gone by now did not just begin."""
        alive = self._context.activity.threads() | self._children.holders() if claims else set()
        for holder in set(claims.values()) - alive:
            held = {ref: holder for ref in claims if claims[ref] == holder}
            overdue = self._children.overdue.get(holder)
            if self._workers.reclaim(held, overdue):
                verdict = "abandoned" if overdue is None else "timeout"
                log.warning("task.lost: step %s (%s)", min(held), verdict)
                self._children.lost(holder)
