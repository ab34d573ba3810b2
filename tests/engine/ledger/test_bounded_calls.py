"""However large a run is, no one call gives Redis much to do."""

import asyncio
import json
from contextlib import closing

import pytest
from langgraph.graph import MessagesState, StateGraph

from stretto import flow, skill, workflow
from stretto.engine.client.operator import OperatorClient
from stretto.engine.interpreter.steps import fanout, progress
from stretto.engine.ledger.script import Script
from stretto.engine.runtime import batch
from stretto.engine.runtime.inline import InlineWorker
from stretto.engine.settings import Settings
from stretto.skills.graphs.graph import Graph
from stretto.skills.registry import Registry
from stretto.skills.skill import Skill
from stretto.skills.values import codec
from tests.support.archiving import evict_all
from tests.support.steps import many

MEGABYTE = 2**20


def pad(item: int, size: int = 9000):
    return str(item).ljust(size)


@skill
def tell(text: str):
    return int(text)


@workflow
async def spendthrift(count: int):
    texts = [pad(n, 40_000) for n in range(count)]
    numbers = await asyncio.gather(*map(tell.step, texts))
    for text in texts:
        flow.undo(tell, text)
    raise ValueError(sum(numbers))


@pytest.fixture
def worker(redis_url):
    skills = [Skill(pad, {}), tell.__stretto__, spendthrift.__stretto__]
    return InlineWorker(Settings(), Registry({one.name: one for one in skills}), redis_url)


@pytest.fixture
def client(worker):
    with closing(OperatorClient.on(worker.services)) as client:
        yield client


@pytest.fixture
def sizes(monkeypatch):
    """Of each call of the script, with its reply."""
    found, call = [], Script.__call__

    def measure(script, op, request):
        reply = call(script, op, request)
        found.append(len(request) + len(reply))
        return reply

    monkeypatch.setattr(Script, "__call__", measure)
    return found


def test_large_items_results_and_appends_go_in_pages(worker, client, sizes):
    padding = many(600, {"skill": "pad", "as": "log"})
    steps = [
        {"id": "both", "parallel": [padding, {"skill": "pad", "with": {"item": 600}, "as": "log"}]},
        {"each": "log", "do": {"skill": "tell", "with": {"text": "${item}"}}},
    ]
    run = client.submit({"state": {"log": "append"}, "steps": steps})
    worker.work()
    fork = run.fork("both")
    worker.work()
    assert run.result(0) == fork.result(0) == list(range(601))
    assert run.state()["log"] == run.state("both")["log"] == [pad(n) for n in range(601)]
    assert max(sizes) < 2 * MEGABYTE


def test_a_key_with_many_updates_is_read_in_pages(worker, client, sizes):
    turn = {"skill": "pad", "with": {"item": "${index}"}, "as": "log"}
    steps = [{"while": "index < 400", "max": 400, "do": turn}, {"sleep": "1s"}]
    run = client.submit({"state": {"log": "append"}, "steps": steps, "output": "${log}"})
    worker.work()
    assert run.result(0) == [pad(n) for n in range(400)]
    assert max(sizes) < 2 * MEGABYTE


def test_a_list_that_nothing_takes_may_be_of_any_size(worker, client, monkeypatch):
    for module in (fanout, codec):
        monkeypatch.setattr(module, "MAX_VALUE_BYTES", 20_000)
    wide = many(3, {"skill": "pad"})
    for steps, failure in [
        ({"steps": [wide, {"set": {"a": 1}}]}, None),
        ({"steps": {"if": "true", "then": wide}, "output": "done"}, None),
        ({"steps": {"if": "true", "then": wide}}, "bad_output"),
        ({"steps": [wide | {"as": "list"}, {"set": {"a": 1}}]}, "bad_output"),
    ]:
        run = client.submit(steps)
        worker.work()
        error = run.info().error
        assert (error and error["kind"]) == failure


@pytest.mark.parametrize("undo", [{}, {"undo": {"skill": "pad"}}])
@pytest.mark.parametrize("by", ["cancel", "time", "failure"])
def test_a_wide_fan_out_is_stopped_in_pages(worker, client, by, undo):
    asleep = many(2, [{"skill": "pad", "with": {"size": 1}} | undo, {"sleep": "2h"}])
    failing = [{"sleep": "1h"}, {"fail": "no"}] if by == "failure" else []
    limits = {"time": "1h"} if by == "time" else {}
    run = client.submit({"steps": {"parallel": [many(600, asleep), failing]}, "limits": limits})
    while worker.queue.links:
        worker.advance()
    redis = worker.ledger._connection.redis
    assert redis.zcard("stretto:timers") >= 1200
    if by == "cancel":
        worker.ledger._connection.change("cancel", {"run": run.id})
        assert 400 < redis.zcard("stretto:timers") < 1200
    worker.work()
    assert run.status() == ("cancelled" if by == "cancel" else "failed")
    statuses = [(step.kind, step.status) for step in run.steps()]
    assert statuses.count(("sleep", "succeeded")) == (by == "failure")
    assert statuses.count(("skill", "undone")) == (1200 if undo else 0)
    assert not redis.exists("stretto:timers", "stretto:stopping", f"stretto:run:{run.id}:strands")


def test_a_wide_dag_opens_and_drops_its_steps_in_pages(worker, client, monkeypatch):
    monkeypatch.setattr(progress, "MOST_AT_ONCE", 4)
    opened, fork = [], Script.__call__

    def count(script, op, request):
        move = json.loads(request).get("move", {})
        opened.append(max(len(move.get("open", ())), len(move.get("drop", ()))))
        return fork(script, op, request)

    monkeypatch.setattr(Script, "__call__", count)
    asleep = [{"id": f"s{n}", "sleep": "1h" if n else "1m"} for n in range(14)]
    last = {"id": "last", "needs": [one["id"] for one in asleep], "set": {"done": True}}
    for join, slept in [({}, 14), ({"join": 1}, 1)]:
        run = client.submit({"steps": {"dag": [*asleep, last | join]}, "output": "${done}"})
        worker.work()
        assert run.result(0) is True
        statuses = [(step.kind, step.status) for step in run.steps()]
        assert statuses.count(("sleep", "succeeded")) == slept
    assert max(opened) == 4


def test_many_undos_go_in_pages(worker, client, sizes):
    undone = {"skill": "pad", "undo": {"skill": "tell", "with": {"text": "${pad}"}}}
    run = client.submit({"steps": [many(2, many(200, undone)), {"fail": "no"}]})
    worker.work()
    assert [step.status for step in run.steps()].count("undone") == 400
    assert max(sizes) < 2 * MEGABYTE


def test_a_functions_gather_and_undos_go_in_pages(worker, client, sizes):
    run = client.submit(spendthrift, {"count": 150})
    worker.work()
    assert run.info().error["message"] == "11175"
    assert [step.status for step in run.steps()].count("undone") == 150
    assert max(sizes) < 4 * MEGABYTE


@pytest.mark.heavy
def test_many_graph_threads_leave_and_come_back_in_pages(redis_url, tmp_path):
    def echo():
        return StateGraph(MessagesState).add_node("echo", lambda _: {}).set_entry_point("echo")

    worker = InlineWorker(
        Settings(home=tmp_path),
        Registry({"echo": Graph(echo(), {"name": "echo"}, "here")}),
        redis_url,
    )
    redis = worker.ledger._connection.redis
    with closing(OperatorClient.on(worker.services)) as client:
        worker.ledger.read_through(client._transport.archive)
        run = client.submit(
            {"steps": [many(1100, {"graph": "echo", "with": {"messages": []}}), {"fail": "no"}]}
        )
        for _ in range(2):
            worker.work()
            assert len(redis.keys("stretto:thread:*")) == 2200
            assert all(redis.ttl(one) == -1 for one in redis.keys("stretto:thread:*"))
            evict_all(worker.services)
            assert not redis.keys("stretto:thread:*") + redis.keys("stretto:run*")
            assert run.checkpoints("0/each[1099]/0")
            run.retry()


def test_lanes_do_not_pile_up_when_batches_are_handed_back(worker, client, monkeypatch):
    monkeypatch.setattr(batch, "next_size", lambda *_: 50)
    defer, due = batch.Batch.defer, []

    def give_up(self, strand, move):
        self._give_up()  # As on a machine so busy that every batch runs out of time.
        due.append(worker.ledger._connection.redis.zcard("stretto:due:default"))
        return defer(self, strand, move)

    monkeypatch.setattr(batch.Batch, "defer", give_up)
    run = client.submit({"steps": many(600, {"skill": "pad", "with": {"size": 1}})})
    worker.work()
    assert run.result(0) == list(map(str, range(600)))
    assert 50 < max(due) < 200
