"""Either racer may win, but all that follows a race sees the same winner."""

import asyncio

from stretto import flow, workflow
from tests.chaos.storm.workloads.stamps import AMPLE, assert_follows, stamp, stamping


@workflow(limits=AMPLE)
async def race_tasks():
    racers = [asyncio.create_task(stamp.step(name)) for name in ("hare", "tortoise")]
    winner = await next(asyncio.as_completed(racers))
    for racer in racers:
        racer.cancel()
    prize = await stamp.step("prize", winner)
    await flow.sleep("10ms")  # So that another process may have to replay the race.
    return [winner, prize]


_RACE_STEPS = {
    "steps": {
        "dag": [
            stamping("hare", next=["finish"], **{"as": "racer"}),
            stamping("tortoise", next=["finish"], **{"as": "racer"}),
            {"id": "snail", "sleep": "1d", "next": ["finish"]},
            {"id": "finish", "join": 1, "set": {"winner": "${racer}"}, "next": ["prize"]},
            stamping("prize", "${winner}"),
        ]
    },
    "output": ["${winner}", "${prize}"],
    "limits": AMPLE,
}


def race(user):
    run = user.submit(user.random.choice([race_tasks, _RACE_STEPS]), budget=AMPLE)
    winner, prize = user.result(run)
    assert_follows(user, run, winner, "")
    assert_follows(user, run, prize, winner)
    user.assert_committed_once(run)
