"""DBOS on PostgreSQL. It is a library, so its steps run in the client, and no message is sent."""

import asyncio
import time
from collections.abc import Sequence

from dbos import DBOS, DBOSConfig

from benchmarks.engines import THREADS, Engine
from benchmarks.engines.clients import Clients, hosts
from benchmarks.harness.rig import Rig
from benchmarks.workloads import Workload

# Workflows are started directly, which is as durable as a queue and spares its polling. Their
# handles then wait on a future, and not by polling either. `servers.py` has PostgreSQL's settings.
SETTINGS: DBOSConfig = {
    "name": "benchmark",
    "max_executor_threads": THREADS,
    "sys_db_pool_size": 20,
    "log_level": "WARNING",
}


@DBOS.step()
def increment(n: int) -> int:
    return n + 1


@DBOS.step()
async def increment_async(n: int) -> int:
    return n + 1


@DBOS.step()
def pause(n: int, seconds: float) -> int:
    time.sleep(seconds)
    return n + 1


@DBOS.step()
async def total(numbers: list[int]) -> int:
    return sum(numbers)


@DBOS.workflow()
def sequence(n: int, length: int, wait: float) -> int:
    for _ in range(length):
        n = pause(n, wait) if wait else increment(n)
    return n


@DBOS.workflow()
async def fan_out(items: list[int]) -> int:
    """Concurrent steps of one workflow, which cost less than a queued workflow for each item."""
    return await total(await asyncio.gather(*map(increment_async, items)))


def deploy(rig: Rig, engine: Engine, workload: Workload) -> Clients:
    return Clients(rig, engine, rig.postgres.url, hosts(workload))


class Driver:
    def __init__(self, url: str, variant: str) -> None:
        DBOS(config={**SETTINGS, "system_database_url": url})
        DBOS.launch()
        self._loop = asyncio.Runner()

    def sequences(self, starts: Sequence[int], length: int, wait: float) -> list[int]:
        if len(starts) == 1:  # A plain call needs no other thread.
            return [sequence(starts[0], length, wait)]
        handles = [DBOS.start_workflow(sequence, start, length, wait) for start in starts]
        return [handle.get_result() for handle in handles]

    def fan_out(self, items: list[int]) -> int:
        return self._loop.run(fan_out(items))
