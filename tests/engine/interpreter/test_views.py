"""The views that steps of a `dag` leave behind change nothing that later steps see."""

import random
from contextlib import closing

import pytest

from stretto import Update
from stretto.compose.reducers import Reducer
from stretto.engine.client.operator import OperatorClient
from stretto.engine.interpreter.steps import inheritance
from stretto.engine.runtime.inline import InlineWorker
from stretto.engine.settings import Settings
from stretto.skills.registry import Registry
from stretto.skills.skill import Skill

REDUCERS = {"log": "append", "total": "add", "word": "spell"}
READS = ["log", "total", "word", "[log, word]", "state"]


def record(seen, key: str, value):
    SEEN.append(seen)
    return Update({key: value})


SEEN = []


def random_dag(seed):
    """Chains and diamonds, with races and a cycle."""
    chance, steps = random.Random(seed), []
    for n in range(12):
        needs = sorted({f"s{max(0, n - chance.choice([1, 1, 2, 3]))}" for _ in range(2)}) * (n > 0)
        key = chance.choice(list(REDUCERS))
        seen = f"${{[{n}, {chance.choice(READS)}]}}"
        arguments = {"seen": seen, "key": key, "value": str(n) if key == "word" else n}
        step = {"id": f"s{n}", "needs": needs, "skill": "record", "with": arguments}
        steps.append(step | ({"join": 1} if len(needs) > 1 and seed % 3 == 0 else {}))
    if seed % 2:
        last = steps[chance.randrange(7, 12)]
        first = steps[int(last["needs"][0][1:])]["needs"][0]
        last["next"] = [{"to": first, "when": "index < 2", "max": 2}]
    return {"state": REDUCERS, "steps": {"dag": steps}}


@pytest.mark.heavy
def test_steps_see_the_same_with_views_as_without(redis_url, monkeypatch):
    registry = Registry({"record": Skill(record, {})})
    registry.reducers["spell"] = Reducer.of(lambda word, more: f"{word}-{more}")
    worker = InlineWorker(Settings(time_slice=0), registry, redis_url)
    with closing(OperatorClient.on(worker.services)) as client:

        def seen_with(long_look, seed):
            monkeypatch.setattr(inheritance, "LONG_LOOK", long_look)
            SEEN.clear()
            run = client.submit(random_dag(seed), {"word": "go"})
            worker.work()
            return [*SEEN], run.result(0), run.state()

        for seed in range(24):
            assert seen_with(seed % 4, seed) == seen_with(1000, seed), seed
