"""The floor for a durable sequence: one script call for each step, through plain redis-py."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import redis

from benchmarks.engines import Engine
from benchmarks.engines.clients import Clients
from benchmarks.harness.rig import Rig
from benchmarks.workloads import Workload


def deploy(rig: Rig, engine: Engine, workload: Workload) -> Clients:
    return Clients(rig, engine, rig.redis.url)


class Driver:
    def __init__(self, url: str, variant: str) -> None:
        self._redis: Any = redis.from_url(url)
        self._sha = self._redis.script_load(Path(__file__).with_name("commit.lua").read_text())

    def sequences(self, starts: Sequence[int], length: int, wait: float) -> list[int]:
        return [self._sequence(start, length) for start in starts]

    def _sequence(self, start: int, length: int) -> int:
        fence = uuid4().hex
        run, events = f"bare:{fence}", f"bare:{fence}:events"
        self._redis.hset(run, "fence", fence)
        value = start + 1
        for _ in range(length):
            # The position comes from Redis, so a lost commit would show in the result.
            value = start + 1 + self._redis.evalsha(self._sha, 2, run, events, fence, value)
        return int(self._redis.hget(run, "value"))
