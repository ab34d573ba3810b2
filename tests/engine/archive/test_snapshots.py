"""A run that has left Redis is read, retried and forked as if it had not."""

import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import islice

import pytest
from sqlalchemy import text

import stretto
from stretto.engine.archive.history.errors import HistoryError
from stretto.engine.archive.history.store import History
from stretto.engine.client.operator import OperatorClient
from stretto.engine.ledger import restoring, values
from stretto.engine.runtime.services import Services
from tests.support.api import serving, through
from tests.support.archiving import leave_redis
from tests.support.steps import asked, call, failure, many
from tests.support.waiting import wait_for

LARGE = "é" * 1_500_000
PAY = call("only_once", value="paid") | {"id": "pay", "as": "paid"}
FLAKY = call("work", value="done", fail_until=1)


def elsewhere(cluster):
    """A client that has only Redis's URL."""
    changes = {"home": cluster.folder / "elsewhere", "history_url": None}
    return closing(
        OperatorClient.on(Services.connect(cluster.settings.model_copy(update=changes), 1))
    )


def past_of(run):
    events = list(run.events(follow=False))
    assert list(run.events()) == events
    later = list(run.events(events[-1200].id))
    return run.result(60), run.info(), run.steps(), run.state(), run.state("pay"), events, later


def keys_of_runs(cluster):
    return cluster.redis.keys("stretto:run*") + cluster.redis.keys("stretto:staged*")


def test_every_client_reads_the_same_past_and_puts_nothing_back(new_cluster, history_url):
    cluster = new_cluster(history_url=history_url)
    cluster.start("default")
    appending = many(1300, call("work", value="${item}") | {"as": "log"})
    steps = [call("work", value="${text}") | {"as": "copy"}, PAY, appending]
    run = cluster.submit(steps, {"text": LARGE}, state={"log": "append"}, output="${copy}")
    run.result(60)
    before = past_of(run)
    leave_redis(cluster, run)
    with elsewhere(cluster) as other, serving(cluster) as api, through(api) as remote:
        for client in (cluster.client, other, remote.client):
            assert past_of(client.get(run.id)) == before
            assert [one.id for one in client.runs()] == [run.id]
    assert not keys_of_runs(cluster)


def test_it_is_retried_and_forked_by_a_client_that_lacks_the_database(new_cluster, history_url):
    cluster = new_cluster(history_url=history_url)
    cluster.start("default")
    child = cluster.write("child", {"steps": [PAY, FLAKY]})
    steps = [call("work", value="${text}") | {"as": "copy"}, PAY, {"ask": "?"}, {"call": child}]
    first = cluster.submit(steps, {"text": LARGE}, output="${[size(copy), paid]}", key="k")
    asked(first)
    first.answer("yes")
    leave_redis(cluster, first)
    with elsewhere(cluster) as other:
        run = other.get(key="k")
        assert failure(run).message == "attempt 1"
        assert run.retry().result(60) == [len(LARGE), "paid"]
        leave_redis(cluster, run)
        assert (run.result(), run.status()) == ([len(LARGE), "paid"], "succeeded")
        paid = [one for one in run.events() if one.step == "3/call/0"]
        assert [one.data["status"] for one in paid].count("succeeded") == 1

        fork = run.fork("pay", {"paid": "twice"})
        assert not cluster.redis.exists(f"stretto:run:{run.id}")
        asked(fork)
        fork.answer("yes")
        failure(fork)
        assert fork.retry().result(60) == [len(LARGE), "twice"]
    assert len(cluster.calls(run, "only_once")) == 1 and not cluster.calls(fork, "only_once")
    copies = f"SELECT count(DISTINCT copy_id) FROM stretto_snapshot_parts WHERE run_id = '{run.id}'"
    with closing(History(history_url)) as history:
        assert history._value(text(copies)) == 1
    cluster.assert_no_leaks()


def test_a_run_that_leaves_half_way_through_its_events_is_read_whole(cluster):
    run = cluster.submit(many(1300, call("work")))
    run.result(60)
    whole, reading = list(run.events()), run.events()
    first = list(islice(reading, 10))
    leave_redis(cluster, run)
    assert [*first, *reading] == whole


def test_an_async_client_reads_its_events(cluster):
    leave_redis(cluster, run := cluster.submit(PAY))

    async def read(**options):
        async with stretto.AsyncClient(cluster.url) as client:
            found = await client.get(run.id)
            return [event async for event in found.events(**options)]

    events = list(run.events())
    assert events[-1].data["status"] == "succeeded"
    assert asyncio.run(read()) == asyncio.run(read(follow=False)) == events


def test_a_repeated_answer_does_not_count_and_is_no_error(cluster):
    run = cluster.submit(
        [{"id": "go", "ask": "?"}, {"if": "false", "then": {"id": "no", "ask": "?"}}]
    )
    asked(run)
    assert run.answer("yes", "go")
    leave_redis(cluster, run)
    assert run.answer("yes", "go") is False
    with pytest.raises(stretto.InvalidAnswer, match="ended without asking"):
        run.answer("yes", "no")


def test_a_large_input_that_was_stored_in_one_piece_is_there_for_a_retry(cluster, monkeypatch):
    with monkeypatch.context() as first_release:
        first_release.setattr(values, "_PIECE", 2**30)
        run = cluster.submit(FLAKY, {"text": LARGE}, output="${size(text)}")
    leave_redis(cluster, run)
    assert run.retry().result(60) == len(LARGE)


def test_of_many_retries_at_once_one_counts(cluster):
    run = cluster.submit([PAY, FLAKY, {"ask": "?"}])
    leave_redis(cluster, run)

    def retry(_):
        with suppress(stretto.CannotRewind):
            cluster.client.get(run.id).retry()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(retry, range(8)))
    asked(run)
    assert [one.skill for one in cluster.calls(run)] == ["only_once", "work", "work"]
    run.cancel()


def test_a_restore_that_stalled_does_not_bring_back_what_has_been_retried(cluster, monkeypatch):
    run = cluster.submit([FLAKY, PAY])
    leave_redis(cluster, run)
    stage = restoring._stage

    def stall(*arguments):
        monkeypatch.setattr(restoring, "_stage", stage)
        assert cluster.client.get(run.id).retry().result(60) == "paid"
        leave_redis(cluster, run)
        stage(*arguments)

    monkeypatch.setattr(restoring, "_stage", stall)
    assert run.retry().result(60) == "paid"
    assert len(cluster.calls(run, "only_once")) == 1


def test_a_key_outlasts_its_run_as_one_small_entry(cluster):
    run = cluster.submit(PAY, key="outlasting")
    leave_redis(cluster, run)
    [name] = cluster.redis.keys("*outlasting*")
    assert cluster.redis.memory_usage(name) < 200
    assert cluster.redis.ttl(name) == pytest.approx(30 * 86400, abs=600)
    again = cluster.submit(PAY, key="outlasting")
    assert (again.id, again.result(60), len(cluster.calls(run))) == (run.id, "paid", 1)
    with pytest.raises(stretto.InvalidInput, match="other content"):
        cluster.submit(FLAKY, key="outlasting")


def test_a_late_retry_leaves_its_key_with_the_run_that_has_it_now(cluster):
    old = cluster.submit(FLAKY, key="passed on")
    leave_redis(cluster, old)
    cluster.redis.delete(*cluster.redis.keys("*passed on*"))
    new = cluster.submit(PAY, key="passed on")
    leave_redis(cluster, old.retry(), new)
    assert cluster.submit(PAY, key="passed on").id == new.id


def test_room_is_made_when_redis_is_short_of_memory(new_cluster):
    cluster = new_cluster(retention=86400)
    cluster.start("default")
    runs = [cluster.submit(call("work", value="${text}"), {"text": LARGE}) for _ in range(3)]
    wait_for(lambda: cluster.redis.zcard("stretto:expiring") == 3, "the copies")
    cluster.redis.config_set("maxmemory", cluster.redis.info()["used_memory"] - 1_000_000)
    wait_for(lambda: not keys_of_runs(cluster), "the runs to leave")
    assert (cluster.run(call("work", value=1)), runs[0].state()["text"]) == (1, LARGE)


def test_with_no_worker_to_ask_a_run_is_not_taken_for_absent(new_cluster, caplog):
    cluster = new_cluster()
    [worker] = cluster.start("default")
    leave_redis(cluster, run := cluster.submit([]))
    with elsewhere(cluster) as other:
        with pytest.raises(stretto.RunNotFound):
            other.get("f" * 32)
        worker.process.terminate()
        worker.process.wait(60)
        with pytest.raises(HistoryError, match="no worker is running"):
            other.get(run.id)
        assert other.runs() == [] and "only the runs in Redis" in caplog.text


@pytest.mark.heavy
def test_a_worker_with_another_database_answers_only_if_no_other_does(new_cluster):
    cluster = new_cluster()
    [worker] = cluster.start("default")
    leave_redis(cluster, run := cluster.submit([]))
    cluster.start("io", STRETTO_HOME=str(cluster.folder / "laptop"))
    with elsewhere(cluster) as other:
        worker.signal(signal.SIGSTOP)
        threading.Timer(1, worker.signal, [signal.SIGCONT]).start()
        assert other.get(run.id).status() == "succeeded"
        worker.process.terminate()
        worker.process.wait(60)
        with pytest.raises(HistoryError, match="laptop"):
            other.get(run.id)


def test_an_expired_run_is_freed_among_many_keys_that_last(new_cluster):
    cluster = new_cluster(retention=1)
    cluster.start("default")
    cluster.redis.eval("for n = 1, 200000 do redis.call('SET', n, '', 'EX', 3600) end", 0)
    gate = call("work", gate="go")
    runs = [cluster.submit(gate) for _ in range(40)]
    # Counted without a look at them, which would itself free those that have expired.
    before = cluster.redis.dbsize()  # Each has a hash, its events and its strands.
    cluster.open_gate("go")
    for run in runs:
        run.result(60)
    wait_for(lambda: cluster.redis.dbsize() <= before - 80, "them to be freed")
