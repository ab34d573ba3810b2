"""Starts and stops a worker's duties, each in the place that suits it."""

import threading
from collections.abc import Callable

from kombu.asynchronous import get_event_loop

from stretto.engine.calls.worker import WorkerContext
from stretto.engine.canvas.broker import Broker
from stretto.engine.ledger.pools import WorkerReport
from stretto.engine.runtime.services import Services
from stretto.workers.keeper.agenda import AgendaDuty
from stretto.workers.keeper.children import ChildMonitor
from stretto.workers.keeper.duties import DutyThreads, take_turn
from stretto.workers.keeper.erasure import ErasureFinisher, FileSweeper, HistoryPruner, VacuumDuty
from stretto.workers.keeper.history import HistoryCopier, HistoryRelay, RunCleaner
from stretto.workers.keeper.liveness import Liveness
from stretto.workers.keeper.scheduler import Scheduler
from stretto.workers.keeper.sidecar import Sidecar
from stretto.workers.keeper.webhooks import OutboxCleaner, WebhookSender


class Keeper:
    def __init__(
        self,
        services: Services,
        context: WorkerContext,
        broker: Broker,
        on_child_lost: Callable[[], None],
        describe: Callable[[], WorkerReport],
    ) -> None:
        activity, hooks = context.activity, context.settings.webhooks
        retention = context.settings.history_retention
        self._context = context
        self.children = ChildMonitor(activity, on_child_lost)
        self._liveness = Liveness(context, self.children, describe)
        self._agenda = AgendaDuty(services.ledger, broker)
        # These may wait long: for history, a blob store or a webhook's receiver.
        self._slow = DutyThreads(
            Scheduler(services),
            HistoryCopier(services, lambda: bool(activity.busy_threads or activity.children())),
            HistoryRelay(services),
            RunCleaner(services.ledger),
            ErasureFinisher(services),
            VacuumDuty(services),
            *([FileSweeper(services)] if context.settings.blob_url else []),
            *([HistoryPruner(services, retention)] if retention else []),
            OutboxCleaner(services.ledger, list(hooks)),
            *(WebhookSender(services.ledger, *named) for named in hooks.items()),
        )
        self._running: list[DutyThreads | Sidecar] = []
        self._stopping = threading.Lock()

    def start(self) -> None:
        take_turn(self._liveness)  # So that the worker is known before it reports that it is ready.
        loop = get_event_loop()
        forks = loop and not self._context.threads
        # They stop in the reverse order, so the worker stays alive until its history is written.
        # A fork waits for them in that order too, and so holds up the heartbeat least.
        for part in (
            DutyThreads(self._liveness, delays_forks=True),
            DutyThreads(self.children, delays_forks=True),
            Sidecar(self._slow, self._context.ledger, loop) if forks else self._slow,
            DutyThreads(self._agenda, delays_forks=True),
        ):
            part.start()
            self._running.append(part)

    def stop(self) -> None:
        """Finish the duties, and hand back any step that the worker still holds."""
        with self._stopping:
            while self._running:
                self._running.pop().stop()
