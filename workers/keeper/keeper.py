"""Runs the duties, each on a thread of the worker's main process."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from celery.worker import state

from stretto.engine.canvas.broker import Broker
from stretto.engine.errors import Unreachable
from stretto.engine.host import Host
from stretto.workers.keeper.agenda import Agenda
from stretto.workers.keeper.archivist import Archivist
from stretto.workers.keeper.children import Children
from stretto.workers.keeper.forking import fork_lock
from stretto.workers.keeper.liveness import Liveness
from stretto.workers.keeper.scheduler import Scheduler
from stretto.workers.keeper.webhooks import Poster

log = logging.getLogger(__name__)


class Duty(Protocol):
    def tick(self) -> float:
        """Do what is due, and return the seconds until the next turn."""

    def close(self) -> None: ...


class Keeper:
    def __init__(
        self,
        host: Host,
        broker: Broker,
        on_child_lost: Callable[[], None],
        describe: Callable[[], Any],
    ) -> None:
        self.children = Children(host.board, on_child_lost)
        self._liveness = Liveness(host, self.children, describe)
        hooks = host.services.settings.webhooks
        # In the order of closing: the worker stays alive until its history is written.
        self._duties: Sequence[Duty] = (
            Agenda(host.services, broker),
            *(Poster(host.services.ledger, *named) for named in hooks.items()),
            Scheduler(host.services),
            Archivist(host.services, lambda: bool(state.reserved_requests)),
            self.children,
            self._liveness,
        )
        self._threads: list[tuple[threading.Event, threading.Thread]] = []
        self._stopping = threading.Lock()

    def start(self) -> None:
        _turn(self._liveness)  # So that the worker is known before it reports that it is ready.
        # A fork then waits for the slow duties first, and holds up the heartbeat least.
        locks = {duty: fork_lock() for duty in reversed(self._duties)}
        for duty in self._duties:
            done = threading.Event()
            name = f"keeper-{type(duty).__name__.lower()}"
            thread = threading.Thread(
                target=_serve, args=(duty, done, locks[duty]), name=name, daemon=True
            )
            self._threads.append((done, thread))
            thread.start()

    def stop(self) -> None:
        """Finish the duties, and hand back any step that the worker still holds."""
        with self._stopping:
            while self._threads:
                done, thread = self._threads.pop(0)
                done.set()
                thread.join(timeout=10)


def _serve(duty: Duty, done: threading.Event, no_forks: AbstractContextManager[object]) -> None:
    pause = 0.0
    while not done.wait(pause):
        with no_forks:
            pause = _turn(duty)
    try:
        duty.close()
    except Unreachable as error:
        log.warning("keeper.unfinished: %s", error)


def _turn(duty: Duty) -> float:
    try:
        return duty.tick()
    except Unreachable:
        return 0.2
    except Exception:
        log.exception("keeper.error: %s", type(duty).__name__)
        return 1
