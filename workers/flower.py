"""Shows every step in Flower as a task, though one Celery task may take many."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from celery.events.event import get_exchange
from celery.utils.time import utcoffset

from stretto.engine.calls.attempt import Wait
from stretto.engine.canvas.app import App
from stretto.engine.failure import CANCELLED
from stretto.engine.interpreter.moves import Move
from stretto.engine.interpreter.outline import label, title
from stretto.engine.interpreter.positions import Step
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.records import parse, task_id
from stretto.workers.outcome import error_kind, waiting_for

log = logging.getLogger(__name__)

#: For how many seconds an event may wait for others to share its message.
DELAY = 0.05
#: The statuses of the events that end a step's task.
ENDS = ("succeeded", "failed", CANCELLED)
#: The kinds of step that end in a later commit than their own.
_ENDING_LATER = ("call", "each", "parallel", "dag", "if", "match", "sleep", "function")
#: Those that begin with their first step or decision, and so have no task.
_WITHOUT_TASK = ("steps", "while", "plan", "route")


class EventBuffer:
    """One process's events, in order. A thread sends those that a slow step would hold up."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._events: deque[dict[str, Any]] = deque()
        self._filled = threading.Event()
        self._sending = threading.Lock()
        threading.Thread(target=self._serve, name="flower", daemon=True).start()

    def add(self, event: dict[str, Any]) -> None:
        self._events.append(event)
        if not self._filled.is_set():
            self._filled.set()

    def send(self) -> None:
        with self._sending:
            if not (events := [self._events.popleft() for _ in range(len(self._events))]):
                return
            try:
                with self._app.producer_or_acquire() as producer:
                    exchange = get_exchange(producer.connection, name=self._app.conf.event_exchange)
                    producer.publish(events, "task.multi", exchange=exchange, declare=[exchange])
            except Exception as error:
                log.debug("flower.unsent: %s", error)  # Monitoring must not fail a step.

    def _serve(self) -> None:
        while self._filled.wait():
            time.sleep(DELAY)
            self._filled.clear()
            self.send()


#: By process, because a thread does not survive a fork.
_buffers: dict[int, EventBuffer] = {}
_making = threading.Lock()


class Reporter:
    """Watches one task. It sends neither results nor messages, which may hold users' data."""

    def __init__(self, app: App, hostname: str) -> None:
        pid = os.getpid()
        with _making:
            self._buffer = _buffers[pid] = _buffers.get(pid) or EventBuffer(app)
        self._common = {"hostname": hostname, "pid": pid, "utcoffset": utcoffset()}
        self._began_at = 0.0

    def began(self, strand: Strand) -> None:
        run, position, attempt = strand.outline.id, strand.position, strand.claim.attempt
        self._common["uuid"], self._began_at = task_id(run, position.path), time.monotonic()
        again = attempt > 1 or strand.outline.header.round > 0
        if again:
            self._add("retried")  # The only event that takes a task back from an end.
        self._add("received", retries=attempt - 1, **_names(title(position), run, position.path))
        # Another process may report the end of a step that waits for others, and do so first.
        ends_later = isinstance(position, Step) and label(position)["kind"] in _ENDING_LATER
        self._add("started", **({} if ends_later and not again else {"exception": None}))
        if ends_later and again:
            self._buffer.send()

    def pausing(self, strand: Strand, move: Wait) -> None:
        self._add("retried", exception=error_kind(strand) or waiting_for(move))
        # At once: if it came after the next attempt's events, it would undo the step's end.
        self._buffer.send()

    def ended(self, strand: Strand, move: Move) -> None:
        if isinstance(move, Wait):
            return
        run, position = strand.outline.id, strand.position
        runtime = time.monotonic() - self._began_at
        if not isinstance(position, Step):  # A decision or a join, which has no event of its own.
            self._add(**ending(error_kind(strand)), runtime=runtime)
        for type, path, _, status, text, *_ in strand.commit["events"]:
            if type != "step" or status not in ENDS:
                continue
            if path == position.path and status == "succeeded":
                self._add(**ending(None), runtime=runtime)
            elif path == position.path and isinstance(position, Step):
                self._add(**ending(kind_in(status, parse(text))), runtime=runtime)
            elif (data := parse(text))["kind"] not in _WITHOUT_TASK:
                names = _names(data.get("skill") or f"stretto.{data['kind']}", run, path)
                self._add(**ending(kind_in(status, data)), uuid=task_id(run, path), **names)

    def close(self) -> None:
        self._buffer.send()

    def _add(self, what: str, **fields: Any) -> None:
        self._buffer.add(task_event(what, **self._common | fields))


def task_event(what: str, **fields: Any) -> dict[str, Any]:
    return {"type": f"task-{what}", "timestamp": time.time(), **fields}


def kind_in(status: str, data: Mapping[str, Any]) -> str | None:
    """The kind of error in the event that ends a step."""
    return {"succeeded": None, CANCELLED: CANCELLED}.get(status, data.get("error", {}).get("kind"))


def ending(error: str | None) -> dict[str, Any]:
    """For `task_event`, from the kind of a step's error."""
    if error == CANCELLED:
        return {"what": "revoked"}
    if error:
        return {"what": "failed", "exception": error, "traceback": ""}
    return {"what": "succeeded", "result": "", "exception": None}


def _names(name: str, run: str, path: str) -> dict[str, str]:
    return {"name": name, "args": repr((run, path)), "kwargs": "{}"}
