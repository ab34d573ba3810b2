"""Erasing a run leaves none of its data, keeps its cost, and spares all that is another's."""

import asyncio
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest

import stretto
from stretto.engine.archive import relay
from stretto.engine.archive.history import vacuum
from stretto.engine.archive.history.errors import HistoryError
from stretto.engine.client.asynchronous import AsyncRun
from stretto.engine.ledger import lookups
from stretto.engine.ledger.erasure import remains, vacuums
from stretto.ops.audit.report import report
from stretto.workers.keeper.erasure import VacuumDuty
from tests.engine.archive.erasure.rig import SECRET
from tests.support.steps import call, many

pytestmark = pytest.mark.heavy

STAGES = {
    "in Redis": lambda rig: None,
    "in both": lambda rig: rig.copier.copy(),
    "in history": lambda rig: rig.archive(),
}


@pytest.mark.parametrize("stage", STAGES)
def test_no_byte_of_it_is_left(rig, stage):
    outbox = rig.ledger.outboxes.of("shop", "http://shop")
    outbox.open()
    other, threads = rig.thorough("Grace"), set(rig.redis.keys("stretto:thread:*"))
    run = rig.thorough()
    threads = set(rig.redis.keys("stretto:thread:*")) - threads  # Their values are encoded.
    outbox.collect(lambda change: True)
    rig.redis.zadd("stretto:attention", {run.id: 1})
    ids = {event.data["run"] for event in run.events() if "run" in event.data} | {run.id}
    STAGES[stage](rig)
    places = " ".join(rig.traces())
    for place in ("blobs", "cache:", "changes", "key:", "program:", "webhook:shop:entries"):
        assert place in places
    assert ("stretto_snapshot" in places) == ("run_terms" in places) == (stage != "in Redis")

    assert run.delete().deleted is True
    assert rig.traces() == [] and len(ids) == 3
    assert threads and not rig.redis.exists(*threads)
    marks = {f"stretto:restoring:{id}" for id in ids}
    named = {one for one in rig.traces(*ids) if not one.startswith(("sqlite", "stretto:reply:"))}
    assert named == {"stretto_tombstones", *marks}
    assert all(rig.redis.ttl(one) > 0 for one in marks)
    for ask in (run.info, run.result, run.steps, run.state, run.retry, lambda: run.fork("first")):
        with pytest.raises(stretto.RunNotFound):
            ask()
    assert run.delete().deleted is False
    assert other.result() == "Grace" * 30_000 and len(outbox.take(100, 1)) == 3
    assert len(rig.client.runs()) == 3


def test_large_values_in_redis_go_too_and_the_key_starts_a_new_run(plain_rig):
    run = plain_rig.thorough()
    assert f"stretto:run:{run.id}:blobs" in plain_rig.traces()
    assert asyncio.run(AsyncRun(run).delete())
    assert plain_rig.traces() == []
    again = plain_rig.thorough()
    assert again.id != run.id and again.info().usage.usd == 1.25


@pytest.mark.parametrize("stage", STAGES)
def test_the_audit_and_the_totals_are_as_they_were(rig, stage):
    def figures():
        found = report(rig.history)
        return replace(found, branches=[], findings=[], comparison=None)

    run = rig.thorough(failing=True)
    rig.archive()
    run.retry()
    rig.worker.work()
    STAGES[stage](rig)
    totals, before = rig.ledger.runs.totals(), figures()
    run.delete()
    after = figures()
    assert (after.runs, after.failed, after.usd, after.calls) == (3, 0, 1.25, 7)
    assert after == before or stage == "in Redis"
    assert rig.ledger.runs.totals() == totals == {"failed": 1, "succeeded": 1}


@pytest.mark.parametrize("stage", STAGES)
def test_a_fork_keeps_its_own_copies_and_the_program(rig, stage):
    run = rig.thorough(failing=True)
    fork = run.fork("first")
    rig.worker.work()
    STAGES[stage](rig)
    run.delete()
    rig.worker.services.outlines.__init__(rig.worker.ledger)  # As in a worker that starts now.
    rig.services.outlines.__init__(rig.ledger)
    fork.retry()
    rig.worker.work()
    assert fork.result() == SECRET * 30_000
    fork.delete()
    assert rig.traces() == []


def test_a_run_that_has_not_ended_or_is_a_child_is_left_whole(plain_rig):
    waiting, parent = plain_rig.run({"ask": "?"}), plain_rig.thorough()
    child = next(one for one in plain_rig.client.runs() if one.parent == parent.id)
    for run, cause in ((waiting, "not ended"), (plain_rig.client.get(child.id), parent.id)):
        with pytest.raises(stretto.CannotDelete, match=cause):
            run.delete()
    waiting.answer("yes")
    plain_rig.worker.work()
    assert waiting.result() == "yes" and len(plain_rig.client.runs()) == 4


def test_the_reply_that_a_lost_worker_never_read_goes(plain_rig):
    rig = plain_rig
    run = rig.client.submit({"steps": call("work", value="${text}")}, {"text": SECRET})
    claim = {"run": run.id, "strand": "", "at": "0", "holder": "lost/1", "format": 2}
    with ThreadPoolExecutor(1) as thread:
        thread.submit(rig.ledger._connection.change, "claim", claim).result()
    assert rig.ledger.workers.reclaim({f"{run.id}|": "lost/1"}, None)
    rig.worker.work()
    assert [one for one in rig.traces() if one.startswith("stretto:reply:")]
    run.delete()
    assert rig.traces() == []


def test_a_large_run_goes_a_page_at_a_time(plain_rig, monkeypatch):
    rig = plain_rig
    monkeypatch.setattr(remains, "_PAGE", 7)
    monkeypatch.setattr("stretto.engine.archive.eraser._RUNS_AT_ONCE", 5)
    monkeypatch.setattr("stretto.engine.archive.history.erasure._ROWS_AT_ONCE", 4)
    rig.ledger.outboxes.of("shop", "http://shop").open()
    child = {"steps": call("cached", value=[SECRET, "${n}"]), "inputs": {"n": "integer"}}
    calling = many(20, {"call": rig.write("child", child), "with": {"n": "${item}"}})
    run = rig.run([calling, {"ask": SECRET}], key=SECRET)
    rig.archive()
    others = [rig.run(call("work")) for _ in range(5)]
    run.answer("yes")
    rig.worker.work()
    run.delete()
    assert rig.traces() == [] and rig.redis.xlen("stretto:changes") == 3 * len(others)


def test_more_threads_than_one_call_removes_all_go(plain_rig):
    run = plain_rig.run(call("work"))
    homes = [f"stretto:thread:step:{number}" for number in range(1200)]
    plain_rig.redis.sadd(f"stretto:run:{run.id}:threads", *homes)
    plain_rig.redis.mset(dict.fromkeys(homes, SECRET))
    run.delete()
    assert plain_rig.traces() == [] and not plain_rig.redis.keys("stretto:run*")


def test_it_outwaits_the_reply_to_a_lookup_whose_client_died(plain_rig, monkeypatch):
    run, carrier = plain_rig.run(call("work", value=SECRET)), plain_rig.ledger.lookups
    plain_rig.archive()
    carrier._call("ask_lookup", token="dead", lookup=json.dumps(["run", [run.id], {}]))
    assert carrier.serve(partial(relay.answer, plain_rig.copier), 0)
    assert "stretto:lookups:dead" in plain_rig.traces()
    monkeypatch.setattr(lookups, "PATIENCE", 2)
    carrier._call("answer_lookup", token="dead", number=0, text="")  # So that it expires sooner.
    run.delete()
    assert plain_rig.traces() == []


def test_a_schedule_forgets_it(plain_rig):
    flow = {"name": "nightly", "schedule": {"cron": "0 3 1 1 *"}, "steps": call("work")}
    plain_rig.client.deploy(flow)
    kept, run = (plain_rig.client.schedule("nightly").trigger() for _ in range(2))
    plain_rig.worker.work()
    run.delete()
    assert [one.split()[0] for one in plain_rig.redis.lrange("stretto:fired:nightly", 0, -1)] == [
        kept.id
    ]


def test_a_large_sqlite_file_is_rewritten_by_a_keeper(plain_rig, monkeypatch):
    rig = plain_rig
    monkeypatch.setattr(vacuum, "SMALL", 0)
    run = rig.thorough()
    rig.archive()
    # As an earlier release, or SQLite's own moving of rows, may have left it.
    with closing(sqlite3.connect(rig.settings.home / "history.db", isolation_level=None)) as raw:
        raw.execute("PRAGMA secure_delete=OFF")
        raw.execute("INSERT INTO stretto_programs VALUES ('old', ?)", ["stale copy" * 50_000])
        raw.execute("DELETE FROM stretto_programs WHERE digest = 'old'")
    run.delete()
    assert rig.traces() == [] and rig.traces("stale copy") == ["sqlite.db"]
    rig.worker.ledger.skip(60)
    with closing(VacuumDuty(rig.worker.services)) as duty:
        duty.tick()
    assert rig.traces("stale copy") == [] and not rig.redis.exists("stretto:vacuum:history")


@pytest.mark.parametrize("page", [2, 1000])
def test_consumers_of_changes_go_on_from_where_they_were(plain_rig, monkeypatch, page):
    def read(after, most=None):
        found = rig.redis.xreadgroup("mine", "one", {stream: after}, most)
        return [(fields["key"], fields["status"]) for _, fields in found[0][1]]

    rig, stream = plain_rig, "stretto:changes"
    monkeypatch.setattr(vacuums, "_PAGE", page)
    rig.redis.xgroup_create(stream, "mine", mkstream=True)
    _, run, _ = (rig.run(call("work"), key=key) for key in ("a", SECRET, "b"))
    read(">", 7)
    rig.redis.xack(stream, "mine", rig.redis.xrange(stream)[0][0])
    run.delete()
    assert rig.traces() == ([stream] if page == 2 else [])
    rig.worker.ledger.skip(60)
    with closing(VacuumDuty(rig.worker.services)) as duty:
        duty.tick()
    assert rig.traces() == [] and rig.redis.keys("stretto:changes*") == [stream]
    assert read("0") == [("a", "running"), ("a", "succeeded"), ("b", "queued")]
    rig.run(call("work"), key="c")
    assert [key for key, _ in read(">")] == [*"bbccc"] and rig.redis.ttl(stream) == -1


def test_a_long_read_that_keeps_it_in_the_log_is_reported(plain_rig, monkeypatch):
    rig = plain_rig
    monkeypatch.setattr(vacuum, "_PATIENCE", 0)
    monkeypatch.setattr("stretto.engine.archive.history.database._BUSY_TIMEOUT", 0)
    run = rig.thorough()
    rig.archive()
    with closing(sqlite3.connect(rig.settings.home / "history.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM stretto_runs").fetchall()
        with pytest.raises(HistoryError, match="write-ahead log"):
            run.delete()
    assert rig.client.get(run.id).delete() and rig.traces() == []
