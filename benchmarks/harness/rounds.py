"""Measures cases in turn, round by round, so that a machine's changing moods fall on all alike."""

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from benchmarks.harness import usage
from benchmarks.harness.options import Options
from benchmarks.harness.processes import Process
from benchmarks.harness.tables import duration


@dataclass
class Case:
    """One thing to time, and what its rounds have shown."""

    name: str
    #: Does the work once, checks the result, and returns the seconds that it took.
    attempt: Callable[[], float]
    warm_up: Callable[[], object]
    #: Those whose CPU and memory count.
    processes: Sequence[Process]
    #: In one round.
    steps: int
    #: How many seconds after a result its deferred work may begin.
    linger: float = 0

    seconds: list[float] = field(default_factory=list)
    #: From the start of each round until its processes were quiet again, summed.
    elapsed: float = 0
    cpu: float = 0
    #: What the other cases' processes used meanwhile.
    idle_cpu: float = 0
    peak_memory: int = 0

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def cpu_per_step(self) -> float:
        return self.cpu / (self.steps * len(self.seconds))


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def repeat(title: str, attempt: Callable[[], float], options: Options) -> list[float]:
    """The rounds of a case that is compared with no other."""
    seconds: list[float] = []
    while len(seconds) < options.rounds and sum(seconds) < options.budget:
        seconds.append(attempt())
        progress(f"{title}, round {len(seconds)}: {duration(seconds[-1])}")
    return seconds


def interleave(title: str, cases: Sequence[Case], options: Options) -> None:
    everything = list({process for case in cases for process in case.processes})
    progress(f"{title}: warming up")
    for case in cases:
        case.warm_up()
    time.sleep(max(case.linger for case in cases))
    usage.settle(everything)
    for number in range(options.rounds):
        # Each round starts one case further on, so that none is always first.
        first = number % len(cases)
        for case in (*cases[first:], *cases[:first]):
            if sum(case.seconds) < options.budget:
                _measure(case, [one for one in everything if one not in case.processes])
                progress(f"{title}, round {number + 1}: {case.name} {duration(case.seconds[-1])}")


def _measure(case: Case, idle: Sequence[Process]) -> None:
    began = time.monotonic()
    case.idle_cpu -= usage.cpu_seconds(idle)
    case.cpu -= usage.cpu_seconds(case.processes)
    with usage.watching_memory(case.processes) as readings:
        case.seconds.append(case.attempt())
        time.sleep(case.linger)
        usage.settle(case.processes)
    case.cpu += usage.cpu_seconds(case.processes)
    case.idle_cpu += usage.cpu_seconds(idle)
    case.elapsed += time.monotonic() - began
    case.peak_memory = max(case.peak_memory, *readings)
