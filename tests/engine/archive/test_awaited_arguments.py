"""The arguments that a workflow function gave its steps, as `inspect` tells them."""

import asyncio
import os
from decimal import Decimal
from uuid import uuid4

import pytest

from stretto import flow, workflow
from stretto.engine.archive.inspection import NotKept
from tests.engine.interpreter.functions.conftest import note, scratch_redis, shuffled  # noqa: F401
from tests.support import functions
from tests.support.archiving import leave_redis
from tests.support.steps import failure


def given(client, run, path):
    return client.get(run.id).inspect(f"0/@{path}/0").inputs()


@pytest.mark.heavy
def test_steps_and_undos_have_theirs_live_from_history_and_after_a_retry(fleet):
    run = fleet.client.submit(functions.pipelines, {"unless": (gate := uuid4().hex)})
    failure(run)
    for has_left in (False, True):
        if has_left:
            leave_redis(fleet, run)
        assert given(fleet.client, run, "reserve[7]") == {"item": 7}
        assert given(fleet.client, run, "do[0]") == {"value": "end", "unless": gate}
        holds = [run.inspect(f"0/@reserve[{n}]/0").result() for n in range(12)]
        undone = [given(fleet.client, run, f"flow.undo:release[{n}]/0/undo") for n in range(12)]
        assert sorted(one["value"] for one in undone) == sorted(holds)
    fleet.open_gate(gate)
    run.retry().result(60)
    assert given(fleet.client, run, "do[0]") == {"value": "end", "unless": gate}


def test_a_fork_has_the_large_ones_of_the_steps_that_it_reuses(fleet):
    run = fleet.client.submit(functions.large, {"size": 100_000})
    run.result(60)
    fork = run.fork("0/@do[2]/0")
    fork.result(60)
    assert given(fleet.client, fork, "do[1]") == {"value": "b" * 100_000}


def test_a_step_from_before_a_restart_says_why_it_has_none(fleet):
    run = fleet.client.submit(functions.endless)
    run.signal("amount", 2)
    run.signal("amount", 0)
    run.result(60)
    [step] = [one.path for one in run.steps() if one.skill == "do"]
    with pytest.raises(NotKept, match="restarted"):
        run.inspect(step).inputs()


def test_a_secret_reaches_the_step_but_not_the_transcript(shuffled, note, monkeypatch):  # noqa: F811
    monkeypatch.setenv("OPENAI_API_KEY", secret := f'sk-"{uuid4().hex}')

    @workflow
    async def careless():
        await asyncio.gather(note.step({1: [os.environ["OPENAI_API_KEY"], Decimal(2)]}))
        await flow.ask("Go on?")

    worker = shuffled()
    run = worker.client.submit(careless)
    worker.settle()
    assert note.calls == [{1: [secret, Decimal(2)]}]
    assert given(worker.client, run, "note[0]") == {"value": {"1": ["[redacted]", "2"]}}
    assert given(worker.client, run, "flow.ask[0]")["text"] == "Go on?"  # It has not ended.
    started = next(one for one in worker.ledger.transcripts.read(run.id, 0) if "redacted" in one)
    assert secret[4:] not in started
