"""Cures for Celery and kombu that touch their internals. Each has its reason, and a test."""

from concurrent.futures import Future
from typing import Any

from celery.concurrency import thread
from celery.worker import state
from kombu.transport import virtual


def apply(worker: Any) -> None:
    # With it on, restarting Redis can crash a worker in `Channel._connparams`. The ledger
    # redelivers, so nothing needs restoring.
    virtual.QoS.restore_at_shutdown = False
    if issubclass(worker.pool_cls, thread.TaskPool):
        worker.pool_cls = Threads


class Threads(thread.TaskPool):  # type: ignore[misc]
    #: The worker's event loop.
    hub: Any = None

    def register_with_event_loop(self, loop: Any) -> None:
        self.hub = loop

    def on_apply(self, target: Any, args: Any = None, *rest: Any, **options: Any) -> Any:
        result = super().on_apply(target, args, *rest, **options)
        request = options["callback"].__self__
        result.f.add_done_callback(lambda future: self._done(request, future))
        return result

    def _done(self, request: Any, future: Future[Any]) -> None:
        # If reporting a task's end raises, as it can in an outage, it would keep its slot for ever.
        if not future.cancelled() and future.exception():
            state.task_ready(request)
        # Without prefetch, a full worker stops reading, and would not look again for a second.
        if self.hub:
            self.hub.call_soon(lambda: None)


def notice_lost_child(worker: Any) -> None:
    """Celery looks for a dead child's task every 5 s, and until then it takes up a slot."""
    maintain = getattr(worker.pool, "maintain_pool", None)
    if maintain and worker.hub:
        for delay in (0, 2 * worker.app.conf.worker_lost_wait):
            worker.hub.call_soon(worker.hub.call_later, delay, maintain)
