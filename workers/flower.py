"""Shows every step in Flower, though one Celery task may take many: a batch of events per slice."""

import logging
import os
import time
from typing import Any

from celery.events.event import get_exchange
from celery.utils.time import utcoffset

from stretto.engine.canvas.app import App
from stretto.engine.ledger.records import task_id
from stretto.engine.steps.moves import Move, Wait
from stretto.engine.steps.outline import title
from stretto.engine.steps.strand import Strand

log = logging.getLogger(__name__)


class Reporter:
    """Watches one task. Celery reports that it was received and started, and this says the rest."""

    def __init__(self, app: App, request: Any, every: float) -> None:
        self._app = app
        self._request = request
        self._every = every
        self._common = {"hostname": request.hostname, "pid": os.getpid(), "utcoffset": utcoffset()}
        self._events: list[dict[str, Any]] = []
        self._sent_at = self._began_at = time.monotonic()
        self._step: str | None = None

    def began(self, strand: Strand) -> None:
        run, at = strand.outline.id, strand.claim.at
        self._step, self._began_at = task_id(run, at), time.monotonic()
        if self._step != self._request.id:
            names = {"name": title(strand.position), "args": repr((run, at)), "kwargs": "{}"}
            self._add("received", retries=strand.claim.attempt - 1, **names)
            self._add("started")
        if self._began_at - self._sent_at >= self._every:
            self._send()

    def ended(self, strand: Strand, move: Move) -> None:
        # Neither results nor messages, which may hold users' data.
        if strand.failure:
            self._add("failed", exception=strand.failure.kind, traceback="")
        elif isinstance(move, Wait):
            self._add("retried", exception=move.reason, traceback="")
        else:
            self._add("succeeded", result="", runtime=time.monotonic() - self._began_at)

    def close(self) -> None:
        if self._step is None:  # The message was stale. This overrides no step's real end.
            self._step = self._request.id
            self._add("revoked")
        self._send()

    def _add(self, what: str, **fields: Any) -> None:
        event = {"type": f"task-{what}", "uuid": self._step, "timestamp": time.time()}
        self._events.append(event | self._common | fields)

    def _send(self) -> None:
        events, self._events, self._sent_at = self._events, [], time.monotonic()
        if not events:
            return
        try:
            with self._app.producer_or_acquire() as producer:
                exchange = get_exchange(producer.connection, name=self._app.conf.event_exchange)
                producer.publish(events, "task.multi", exchange=exchange, declare=[exchange])
        except Exception as error:
            log.debug("flower.unsent: %s", error)  # Monitoring must not fail a step.
