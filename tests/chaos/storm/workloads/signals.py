"""Signals of two names, some sent twice, are each received once and in order."""

import asyncio
import time

from stretto import flow, workflow
from tests.chaos.storm.workloads.stamps import AMPLE, stamp, stamping, starts

NAMES = ("left", "right")


@workflow(limits=AMPLE)
async def listen(count: int):
    async def receive(name):
        values = [await flow.receive(name) for _ in range(count)]
        await stamp.step(name, values[-1])
        return values

    return await asyncio.gather(*map(receive, NAMES))


def _listening(count):
    def receive(name):
        steps = [{"receive": name, "as": f"{name}s"}] * count
        return [*steps, stamping(name, f"${{{name}s[{count - 1}]}}")]

    return {
        "state": {f"{name}s": "append" for name in NAMES},
        "steps": {"parallel": [receive(name) for name in NAMES]},
        "output": [f"${{{name}s}}" for name in NAMES],
        "limits": AMPLE,
    }


def send_signals(user):
    count = user.random.randint(1, 3)
    run = user.submit(
        user.random.choice([listen, _listening(count)]), {"count": count}, budget=AMPLE
    )
    sent = {name: [] for name in NAMES}
    for name in user.random.sample(NAMES * count, 2 * count):
        sent[name].append(value := f"{name} {len(sent[name])}")
        time.sleep(user.random.choice([0, 0, 0.2]))
        assert user.insist(run.signal, name, value, key=value) or user.outages
        if user.random.random() < 0.5:
            assert not user.insist(run.signal, name, "a repeat", key=value)
    assert (received := user.result(run)) == list(sent.values()), received
    for name, values in sent.items():
        assert {call.after for call in starts(user, run, name)} == {values[-1]}
