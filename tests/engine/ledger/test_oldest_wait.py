"""An item that a fan-out holds back has waited since it could have started."""

import asyncio
from contextlib import closing

import pytest

from stretto import skill, workflow
from stretto.engine.client.operator import OperatorClient
from stretto.engine.runtime.inline import InlineWorker
from stretto.engine.settings import Settings
from stretto.skills.declare import declarations
from stretto.skills.registry import Registry
from tests.support.steps import call, many

MINUTE = 60


@pytest.mark.parametrize(
    ("kind", "backlog", "minutes"), [("each", 15, 25), ("function", 15, 25), ("limited", 9, 9)]
)
def test_the_oldest_wait_is_not_that_of_the_few_in_the_queue(redis_server, kind, backlog, minutes):
    """An item takes a minute. Under a limit of ten, each waits for the nine before it."""
    seen = []

    @skill
    def slow():
        worker.ledger.skip(MINUTE)
        seen.extend(one for one in worker.ledger.workers.pools() if one.name == "default")

    @workflow
    async def gathering():
        await asyncio.gather(*(slow.step() for _ in range(40)))

    registry = Registry.of(declarations(), [], strict=False)
    worker = InlineWorker(Settings(time_slice=0), registry, redis_server.url)
    steps = many(40, call("slow"), **({"concurrency": 10} if kind == "limited" else {}))
    with closing(OperatorClient.on(worker.services)) as client:
        client.submit(gathering if kind == "function" else {"steps": steps})
        worker.work()
    assert seen[24].backlog == backlog
    assert seen[24].oldest_wait == pytest.approx(minutes * MINUTE, rel=0.15)
