"""Exact orders of events, which real workers reach only by chance. The test takes each step."""

from contextlib import suppress
from dataclasses import replace

import pytest

import stretto
from stretto.compose.reducers import BUILT_IN, Reducer
from stretto.engine.client.operator import OperatorClient
from stretto.engine.interpreter import advance
from stretto.engine.interpreter.replay import retry
from stretto.engine.runtime.inline import InlineWorker
from stretto.engine.settings import Settings
from stretto.skills.registry import Registry
from stretto.skills.skill import Skill
from tests.support.steps import call, failure, many

REDUCERS = {**BUILT_IN, "most": Reducer.of(max)}


@pytest.fixture
def start(redis_url):
    """A worker that takes one step per message, and a run for it."""
    clients = []

    def make(steps, inputs=None, *, options=None, echo=lambda value=None: value, **more):
        registry = Registry({"echo": Skill(echo, {"name": "echo", **(options or {})})}, REDUCERS)
        worker = InlineWorker(Settings(time_slice=0), registry, redis_url)
        clients.append(OperatorClient.on(worker.services))
        return worker, clients[-1].submit({"steps": steps, **more}, inputs)

    yield make
    for client in clients:
        client.close()


def take(worker, count=1):
    for _ in range(count):
        worker.take(worker.queue.links.popleft())


@pytest.mark.parametrize("after", range(6))
def test_a_worker_that_lacks_a_reducer_changes_nothing_whichever_step_it_meets(start, after):
    dag = [{"id": "a", "set": {"v": "new"}}, call("echo", value="${v}") | {"needs": ["a"]}]
    steps = [{"dag": dag}, many(1, call("echo", value="${[item, echo]}"))]
    worker, run = start(steps, {"v": "old"}, state={"n": "most"})
    take(worker, after + 1)
    able = worker.context.registry
    worker.context.registry = replace(able, reducers=BUILT_IN)
    take(worker)
    worker.context.registry = able
    worker.work()
    assert run.result(0) == [[0, "new"]]


def test_a_missing_large_value_fails_the_step_and_its_undo_is_reported(start):
    first = call("echo") | {"undo": call("echo", value="${text}")}
    worker, run = start([first, call("echo", value="${text}")], {"text": "x" * 100_000})
    worker.ledger._connection.redis.delete(f"stretto:run:{run.id}:blobs")
    worker.work()
    assert failure(run).kind == "storage"
    assert [step.status for step in run.steps()] == ["undo_failed", "succeeded", "failed"]


def test_a_run_ends_even_if_every_worker_that_touches_it_crashes(start, monkeypatch):
    worker, run = start([{"set": {}, "undo": call("echo")}, many(1, call("echo"))])
    take(worker, 3)
    monkeypatch.setattr(advance, "_resume", lambda *_: 1 / 0)
    for _ in range(7):
        with suppress(ZeroDivisionError):
            take(worker)
        claims = worker.ledger._connection.redis.hgetall(
            f"stretto:claims:{worker.context.activity.worker_id}"
        )
        worker.ledger.workers.reclaim(claims, None)
    assert (failure(run).kind, failure(run).step) == ("worker_lost", "1/join")
    assert not worker.ledger._connection.redis.keys("stretto:run:*:strands")


def test_a_waiter_that_finds_its_result_cached_wakes_the_next(start):
    def first_call():
        while worker.queue.links:  # The others arrive while this one holds the slot.
            take(worker)

    options = {"cache": "1h", "concurrency": 1}
    worker, run = start(many(12, call("echo")), options=options, echo=first_call)
    while worker.queue.links:
        take(worker)
    assert run.result(0) == [None] * 12


def test_merging_into_the_same_keys_does_not_make_reads_dearer(start):
    turn = {"set": {"m": {"k": "${m.k + 1}"}}}
    loop = {"while": "m.k < 200", "max": 200, "do": turn}
    worker, run = start(loop, {"m": {"k": 0}}, state={"m": "merge"}, output="${m}")
    worker.work()
    assert run.result(0) == {"k": 200}
    scope = worker.ledger._connection.redis.hgetall(f"stretto:run:{run.id}:scope:")
    assert int(scope["n:m"]) - int(scope["f:m"]) < 20


def test_a_run_of_a_newer_format_is_left_for_a_newer_worker(start):
    worker, run = start(call("echo"))
    worker.ledger._connection.redis.hset(f"stretto:run:{run.id}", "format", 99)
    take(worker)
    assert run.status() == stretto.Status.QUEUED


@pytest.mark.parametrize("late", [False, True])
def test_a_child_that_took_no_step_may_leave_redis_as_a_retry_reaches_it(
    start, tmp_path, monkeypatch, late
):
    (path := tmp_path / "child.yaml").write_text("steps: {skill: echo, with: {value: 7}}")
    worker, run = start({"call": str(path)})
    redis = worker.ledger._connection.redis
    take(worker)
    [child] = (link.run for link in worker.queue.links)
    run.cancel()
    worker.work()
    run.retry()

    def expire():
        redis.delete(*redis.keys(f"stretto:run:{child}*"))
        for index in ("expiring", "evictable"):
            redis.zadd(f"stretto:{index}", {child: 1})

    def again(*arguments, again=retry.Repetition.applied_to):
        resumed = again(*arguments)
        expire()
        return resumed

    if late:
        monkeypatch.setattr(retry.Repetition, "applied_to", again)
    else:
        expire()
    worker.work()
    assert run.result(0) == 7
    assert not redis.exists("stretto:expiring", "stretto:evictable")
