"""What it costs when Redis is a network away from the workers."""

import statistics
import timeit
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import redis

from benchmarks.engines import PROCESSES
from benchmarks.engines.stretto import LINGER, PLAIN, burst, connect, sequence, start_workers
from benchmarks.harness.delay import distant_redis
from benchmarks.harness.options import Options
from benchmarks.harness.rig import Rig
from benchmarks.harness.rounds import Case, interleave
from benchmarks.harness.tables import Figure, Row, Table, duration, times, timing


@dataclass(frozen=True)
class Load:
    delay: float
    runs: int
    length: int = 3
    skill: str = "increment"
    pool: str = "default"
    slots: int = PROCESSES


def run(options: Options) -> Iterator[Table]:
    some, many = options.size((300, 1000), (10, 20))
    loads = {
        f"One sequence of {many:,} steps": Load(0.002, 1, many),
        f"{some:,} runs of 3 steps at once": Load(0.002, some),
        f"{many:,} runs of 3 async steps, on 50 threads": Load(
            0.005, many, skill="increment_async", pool="io", slots=50
        ),
    }
    yield Table(
        "A delay to Redis",
        [row for case in options.chosen(loads).items() for row in _compare(*case, options)],
        "The worker reaches Redis through a proxy, also with no delay. The client does not.",
    )


def _compare(title: str, load: Load, options: Options) -> Iterator[Row]:
    cases, trips = [], []
    with Rig() as near, Rig() as far:
        for rig, delay in ((near, 0), (far, load.delay)):
            url = distant_redis(rig, delay)
            trips.append(_round_trip(url))
            start_workers(rig, PLAIN, pool=load.pool, slots=load.slots, url=url)
            attempt = partial(burst, connect(rig), sequence(load.length, load.skill), load.runs)
            name, steps = f"{delay * 1000:g} ms", load.runs * load.length
            cases.append(Case(name, attempt, attempt, rig.processes, steps, LINGER))
        interleave(title, cases, options)
    for case, trip in zip(cases, trips, strict=True):
        rate = case.steps / case.median
        yield {
            "Workload": title,
            "Delay": case.name,
            "A `PING`": duration(trip),
            **timing(case.seconds),
            "Steps a second": Figure(f"{rate:,.0f}", rate),
            "Time against no delay": times(case.median / cases[0].median),
        }


def _round_trip(url: str) -> float:
    with redis.from_url(url) as server:
        return statistics.median(timeit.repeat(server.ping, number=1, repeat=50))
