"""The CPU time and memory of a set of processes."""

import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.harness.processes import Process

#: Reading memory costs CPU, so it is done seldom, and once more after the work.
SAMPLE_EVERY = 0.5
#: Processes are quiet when they use less than this share of a core over `QUIET_FOR` seconds.
QUIET_SHARE = 0.15
QUIET_FOR = 0.15
QUIET_PATIENCE = 30


def members(processes: Iterable[Process]) -> list[psutil.Process]:
    return [member for process in processes for member in process.family()]


def cpu_seconds(processes: Iterable[Process]) -> float:
    """With that of children that have ended."""
    total = 0.0
    for member in members(processes):
        with suppress(psutil.NoSuchProcess):
            used = member.cpu_times()
            total += used.user + used.system + used.children_user + used.children_system
    return total


def memory(family: Iterable[psutil.Process]) -> int:
    """In bytes. Where the system can tell, a page that several processes share counts once."""
    total = 0
    for member in family:
        with suppress(psutil.NoSuchProcess):
            total += member.memory_full_info().pss if psutil.LINUX else member.memory_info().rss
    return total


def largest_process(processes: Iterable[Process]) -> int:
    """The most that any one of them has held, in bytes. Only Linux remembers; elsewhere, now."""

    def high_water(member: psutil.Process) -> int:
        status = Path(f"/proc/{member.pid}/status").read_text() if psutil.LINUX else ""
        found = re.search(r"VmHWM:\s*(\d+) kB", status)
        return int(found[1]) * 1024 if found else int(member.memory_info().rss)

    return max(map(high_water, members(processes)))


@contextmanager
def watching_memory(processes: Sequence[Process]) -> Iterator[list[int]]:
    """Yields a list that fills with readings."""
    readings: list[int] = []
    family, done = members(processes), threading.Event()

    def watch() -> None:
        while not done.wait(SAMPLE_EVERY):
            readings.append(memory(family))

    watcher = threading.Thread(target=watch, name="memory")
    watcher.start()
    try:
        yield readings
    finally:
        done.set()
        watcher.join()
    readings.append(memory(members(processes)))


def settle(processes: Sequence[Process]) -> None:
    """Wait for work that outlasts a result, such as writing history or compacting a log."""
    deadline = time.monotonic() + QUIET_PATIENCE
    used = cpu_seconds(processes)
    while time.monotonic() < deadline:
        time.sleep(QUIET_FOR)
        before, used = used, cpu_seconds(processes)
        if used - before < QUIET_SHARE * QUIET_FOR:
            return
    print(f"Still busy after {QUIET_PATIENCE} s: the next round may suffer.", file=sys.stderr)
