"""Starts the Celery worker of one pool, in this process."""

import os
import socket
import warnings
from collections.abc import Callable

from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning

from stretto.engine.canvas.app import queue
from stretto.engine.settings import Pool, Range, Settings
from stretto.skills.registry import Registry
from stretto.workers.process import WorkerProcess
from stretto.workers.slots import check_processes

THREADS = 200


def shape(settings: Settings, name: str, slots: int | Range | None = None) -> tuple[str, Range]:
    """A pool's executor, and the bounds of its slots."""
    pool = settings.pools.get(name) or Pool()
    executor = pool.executor or ("threads" if name == "io" else "processes")
    # Two at least, so that one slow step does not hold up every decision.
    default = THREADS if executor == "threads" else max(2, os.cpu_count() or 1)
    size = slots or pool.autoscale or pool.concurrency or default
    bounds = size if isinstance(size, Range) else Range(min=size, max=size)
    if executor == "processes":
        check_processes(bounds.max)
    return executor, bounds


def readiness(settings: Settings, name: str, slots: int | Range | None = None) -> str:
    """What a command says once a pool's worker has started."""
    executor, bounds = shape(settings, name, slots)
    return f"Pool {name} is ready ({executor}: {bounds})."


def all_pools(settings: Settings, registry: Registry) -> list[str]:
    """Those that the skills and the settings name."""
    return sorted({*(registry.pools or ["default"]), *settings.pools})


def serve(
    settings: Settings,
    pool: str,
    slots: int | Range | None,
    on_ready: Callable[[WorkerProcess], None],
) -> int:
    """Returns the exit code, once the worker has stopped."""
    process = WorkerProcess(settings)
    executor, bounds = shape(settings, pool, slots)
    signals.worker_ready.connect(lambda **_: on_ready(process), weak=False)
    # It warns of running as root because of pickle, which is never accepted.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    # At each lost connection it warns about late acknowledgement, which is never used.
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
    worker = process.app.Worker(
        hostname=f"{pool}-{os.getpid()}@{socket.gethostname()}",
        queues=[queue(pool)],
        pool="threads" if executor == "threads" else "prefork",
        concurrency=bounds.min,
        autoscale=(bounds.max, bounds.min),
        quiet=True,
        without_gossip=True,
        without_mingle=True,
    )
    worker.start()
    return int(worker.exitcode or 0)
