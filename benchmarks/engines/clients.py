"""An engine's client runs in a process of its own, so that its CPU and memory can be told apart.

This module is both ends of the pipe to it: `Clients` here, and `serve` there.
"""

import json
import os
import random
import statistics
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict
from importlib import import_module
from subprocess import PIPE
from typing import Any, Protocol

from benchmarks.engines import PROCESSES, Engine
from benchmarks.harness.errors import check
from benchmarks.harness.processes import Process
from benchmarks.harness.rig import Rig
from benchmarks.workloads import Workload


class Driver(Protocol):
    """Made from a server's URL and the engine's variant."""

    def sequences(self, starts: Sequence[int], length: int, wait: float) -> list[int]:
        """Submit a run for each start, and then collect their results."""

    def fan_out(self, items: list[int]) -> int: ...


def hosts(workload: Workload) -> int:
    """How many clients an engine gets that runs steps in its client: as many as others' workers."""
    return 1 if workload.wait else min(workload.runs, PROCESSES)


class Clients:
    def __init__(self, rig: Rig, engine: Engine, url: str, count: int = 1) -> None:
        self._label = engine.label
        self._processes: list[Process] = []
        # One at a time, because each may create the engine's tables.
        for _ in range(count):
            arguments = ("-m", __name__, engine.module, url, engine.variant)
            self._processes.append(rig.python("client", *arguments, stdin=PIPE, stdout=PIPE))
            _receive(self._processes[-1])

    def time(self, workload: Workload) -> float:
        """Seconds from the first submission to the last result. Raises `WrongResult`."""
        return statistics.median(self._once(workload) for _ in range(workload.repeats))

    def _once(self, workload: Workload) -> float:
        # New inputs each time, so that no earlier result could pass for this one.
        starts = random.sample(range(10**6), workload.runs)
        count = len(self._processes)
        shares = {process: starts[n::count] for n, process in enumerate(self._processes)}
        for process, share in shares.items():
            print(json.dumps([asdict(workload), share]), file=process.popen.stdin, flush=True)
        began, ended, results = zip(*map(_receive, shares), strict=True)
        expected = tuple(map(workload.answers, shares.values()))
        check(f"{workload.title}: {self._label}", results, expected)
        return float(max(ended) - min(began))


def _receive(process: Process) -> Any:
    assert process.popen.stdout
    if line := process.popen.stdout.readline():
        return json.loads(line)
    raise process.failure()


def serve(module: str, url: str, variant: str) -> None:
    # Whatever a library prints goes to the log, and not down the pipe.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    driver: Driver = import_module(f"benchmarks.engines.{module}").Driver(url, variant)
    print(json.dumps("ready"), file=replies)
    for fields, starts in map(json.loads, sys.stdin):
        workload = Workload(**fields)
        began = time.monotonic()  # One clock for all of a machine's processes.
        if workload.fan_out:
            results = [driver.fan_out(list(range(n, n + workload.length))) for n in starts]
        else:
            results = driver.sequences(starts, workload.length, workload.wait)
        print(json.dumps([began, time.monotonic(), results]), file=replies)


if __name__ == "__main__":
    try:
        serve(*sys.argv[1:])
    except Exception:
        # At once: an engine's threads could keep the process, and so the pipe, open.
        sys.excepthook(*sys.exc_info())
        os._exit(1)
