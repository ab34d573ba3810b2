"""Makes a Celery worker a Stretto worker: its skills, its queues, its keeper and its shutdown."""

import gc
import logging
import os
import secrets
import signal
import socket
import threading
import time
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from billiard.process import active_children, current_process
from celery import bootsteps, signals
from celery.concurrency import prefork

from stretto.engine.calls import hooks
from stretto.engine.calls.activity import Activity
from stretto.engine.calls.isolation import processes
from stretto.engine.calls.isolation.inherited import Inherited
from stretto.engine.calls.worker import WorkerContext
from stretto.engine.canvas.app import TASK, App, queue
from stretto.engine.canvas.broker import Broker
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.ledger.pools import WorkerReport
from stretto.engine.ledger.records import CONTROL
from stretto.engine.runtime.services import Services
from stretto.engine.settings import Range, Settings
from stretto.skills.loading import load, uses_django
from stretto.workers import (
    application,
    autoscale,
    capture,
    celery_patches,
    control,
    django,
    logs,
    submit_task,
)
from stretto.workers.backpressure import Backpressure
from stretto.workers.enrolment import Enrolment
from stretto.workers.keeper.keeper import Keeper
from stretto.workers.replacement import Replacement
from stretto.workers.slots import Slots
from stretto.workers.task import take_steps
from stretto.workers.user_code import UserCode

log = logging.getLogger(__name__)


class WorkerProcess:
    """A worker's Celery app. Skills are loaded only if a worker is started on it."""

    context: WorkerContext
    keeper: Keeper

    def __init__(self, settings: Settings) -> None:
        ledger = Ledger(settings, patience=float("inf"))
        self.app = App(ledger.url, settings.broker_url, ledger.stamp)
        self.app.conf.update(
            # Or a busy worker would hoard messages beside an idle one. See also `Backpressure`.
            worker_disable_prefetch=self.app.on_redis,
            worker_prefetch_multiplier=1,
            worker_disable_rate_limits=True,
            worker_lost_wait=0.1,
            # A child runs the start-up functions before it reports that it is alive.
            worker_proc_alive_timeout=600,
            worker_redirect_stdouts=False,
            # Early acknowledgement, so there is nothing to cancel.
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )
        self.app.log = logs.Logging(self.app, settings)
        self._broker = Broker(self.app)
        self._services = Services(settings, ledger, self._broker)
        submit_task.register(self.app, self._services)
        process = self

        @self.app.task(
            name=TASK, bind=True, shared=False, typing=False, Request=celery_patches.QuietRequest
        )  # type: ignore[untyped-decorator]
        def step(task: Any, run: str, at: str) -> None:
            process._enrolment.catch_up()
            take_steps(process._services, process.context, process._broker, task)

        class Worker(self.app.Worker):  # type: ignore[misc, name-defined]
            def on_before_init(self, **options: Any) -> None:
                process._load()
                super().on_before_init(**options)

        class Stretto(bootsteps.StartStopStep):  # type: ignore[misc]
            requires = ("celery.worker.components:Pool", "celery.worker.autoscale:WorkerComponent")

            def __init__(self, worker: Any, **_: Any) -> None:
                process._prepare(worker)

            def start(self, worker: Any) -> None:
                process._start()

            def register_with_event_loop(self, worker: Any, hub: Any) -> None:
                hub.call_repeatedly(autoscale.TICK, process._scaler.tick)
                hub.call_repeatedly(Enrolment.TICK, process._enrolment.tick)

        self.app.Worker = Worker
        self.app.steps["worker"].add(Stretto)
        if not self.app.on_redis:
            self.app.steps["consumer"].add(Backpressure)

    def leave_now(self) -> None:
        """Hand back whatever is running, and end the process."""
        self.context.activity.drain()
        self._services.ledger.stop_waiting()
        for name in ("celery", "kombu", "multiprocessing"):  # They would report the keeper's kills.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self.keeper.stop()
        for child in active_children():  # One that is still starting would print a broken pipe.
            with suppress(ProcessLookupError):
                os.kill(child.pid, signal.SIGKILL)
        self._replacement.carry_out()
        logging.shutdown()
        os._exit(0)

    def _load(self) -> None:
        """Before Celery sets up logging, which must build on what the modules set up."""
        application.withhold_signals()
        self._registry = load(self._services.settings.skills, self._services.settings)
        self._registry.catalog  # noqa: B018  # Raises now for a skill that cannot be described.
        self._application = application.find()
        application.install(self._application)

    def _prepare(self, worker: Any) -> None:
        """Before any child is forked."""
        celery_patches.apply(worker)
        self._version = version("stretto")
        registry, queues = self._registry, self.app.amqp.queues
        chosen = [name.removeprefix(queue("")) for name in queues._consume_from or ()]  # By `-Q`.
        activity = Activity(f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}")
        self.context = WorkerContext(
            self._services.settings,
            self._services.ledger,
            registry,
            activity,
            chosen or registry.pools or ["default"],
        )
        self._enrolment = Enrolment(self.context)
        self._replacement = Replacement(activity, self.leave_now)
        self.context.strays.replace_worker = self._replacement.ask
        if uses_django():
            self.context.surroundings = django.Connections()
        django.close_before_fork()
        most, least = worker.autoscale or (worker.concurrency, worker.concurrency)
        bounds = Range(min=max(1, least), max=most)
        self._slots = Slots(worker, self.context, bounds.min)
        self._scaler = autoscale.Autoscaler(self._slots, self.context, bounds)
        control.register(activity, self._slots, self._scaler)
        queues.select([queue(pool) for pool in {*self.context.pools, CONTROL}])
        self._forks = issubclass(worker.pool_cls, prefork.TaskPool)
        self.keeper = Keeper(
            self._services,
            self.context,
            self._broker,
            partial(celery_patches.notice_lost_child, worker),
            partial(self._describe, worker),
        )
        self._inherited = Inherited()
        gc.freeze()  # So that collections skip, and children go on sharing, all that is loaded.
        signals.worker_process_init.connect(self._start_child, weak=False)
        signals.task_received.connect(self._note_monitors, weak=False)
        signals.worker_shutting_down.connect(self._drain, weak=False)
        # Not the boot step's `stop`, which comes before the pool has finished its tasks.
        signals.worker_shutdown.connect(self._stop, weak=False)

    def _stop(self, **_: Any) -> None:
        self.keeper.stop()
        self._replacement.carry_out()

    def _describe(self, worker: Any) -> WorkerReport:
        return {
            "name": worker.hostname,
            "version": self._version,
            "pools": list(self.context.pools),
            "slots": self._slots.count,
            "autoscale": self._scaler.bounds if self._scaler.active else None,
            "draining": self.context.activity.stopping,
        }

    def _start(self) -> None:
        self._inherited.renew()
        application.install(self._application)
        if not self._forks:
            self._prepare_for_steps()
        self.keeper.start()
        self._enrolment.tick()

    def _start_child(self, **_: Any) -> None:
        self.context.activity.child = current_process().index + 1
        self._inherited.renew()
        application.install(self._application)
        celery_patches.spare_running_step(self.app.tasks[TASK])
        celery_patches.allow_children()
        self._prepare_for_steps()

    def _prepare_for_steps(self) -> None:
        """In each process that runs them."""
        try:
            with self.app.log.configurable():
                hooks.run_once(self.context.registry.hooks)
        except RuntimeError:
            log.exception("worker.unready: steps will fail until the function succeeds")
        processes.track()
        capture.install(UserCode(self._registry))
        self.context.folder = str(Path.cwd())

    def _note_monitors(self, sender: Any, **_: Any) -> None:
        events = sender.event_dispatcher
        wanted = events and events.enabled and (not events.groups or "task" in events.groups)
        self.context.activity.monitored = bool(wanted)

    def _drain(self, how: str, **_: Any) -> None:
        self._replacement.call_off()
        self.context.activity.drain()
        grace = self._services.settings.shutdown_grace if how == "Warm" else 0
        # On a thread, because this runs in a signal handler.
        threading.Thread(target=self._leave_after, args=[grace], daemon=True).start()

    def _leave_after(self, grace: float) -> None:
        log.warning("worker.stopping: running steps have %g s to finish", grace)
        time.sleep(grace)
        self.leave_now()
