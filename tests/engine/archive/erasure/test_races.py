"""An erasure can be interrupted anywhere, and no keeper or client brings its run back."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import count

import pytest
from sqlalchemy import Engine, event

import stretto
from stretto.engine.archive.history import erasure, store
from stretto.engine.errors import BlobError
from stretto.engine.ledger.connection import Connection
from stretto.engine.ledger.erasure.erasures import LEASE, Erasures
from stretto.engine.ledger.erasure.remains import RunRemains
from stretto.ops.audit.report import report
from stretto.workers.keeper.erasure import ErasureFinisher, FileSweeper, HistoryPruner
from tests.engine.archive.erasure.rig import SECRET, Rig
from tests.support.steps import call

pytestmark = pytest.mark.heavy


class Killed(BaseException):
    pass


def kill():
    raise Killed


@contextmanager
def before_write(number, action):
    """Has it done once, before so many calls of the script and commits. Gives whether it was."""
    writes, ask, done = count(), Connection.ask, []

    def note(*_):
        if not done and next(writes) == number:
            done.append(True)
            action()

    def noting(connection, op, *rest, **options):
        if op != "sift":  # It only reads, to name the forks once the run is gone.
            note()
        return ask(connection, op, *rest, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Connection, "ask", noting)
        event.listen(Engine, "commit", note)
        try:
            yield done
        finally:
            event.remove(Engine, "commit", note)


def small_family(rig, *, failing=False):
    child = rig.write("child", {"steps": call("cached", value=SECRET, usd=1, fail_until=failing)})
    steps = [call("work", value="${text}") | {"id": "first"}, {"call": child}]
    return rig.run(steps, {"text": SECRET * 5000}, key=SECRET)


@pytest.mark.parametrize("finisher", ["client", "keeper"])
def test_wherever_it_is_interrupted_it_can_be_finished(plain_rig, finisher):
    rig = plain_rig
    for number in count():
        run = small_family(rig)
        if finisher == "client":
            rig.archive()
        with suppress(Killed), before_write(number, kill) as killed:
            run.delete()
        if not killed:
            break
        rig.archive()
        if finisher == "keeper" and rig.ledger.erasures.read(run.id):
            rig.redis.zincrby("stretto:erasing", -1000 * LEASE, run.id)
            with closing(ErasureFinisher(rig.worker.services)) as duty:
                duty.tick()
        else:
            assert rig.client.get(run.id).delete()
        assert rig.traces() == [] and not rig.redis.keys("stretto:eras*"), number
    assert number > 8 and report(rig.history).usd == number + 1


def test_a_keeper_that_is_copying_it_stores_nothing(rig, monkeypatch):
    monkeypatch.setattr("stretto.engine.ledger.snapshots.snapshot._PART_BYTES", 100)
    for name in ("save_part", "save", "settle"):
        run = small_family(rig)
        owner = rig.worker.ledger.archiving if name == "settle" else rig.history
        original = getattr(owner, name)
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, partial(_after, run.delete, original))
            rig.copier.copy()
        assert rig.traces() == [] and not rig.redis.keys("stretto:run*"), name
    assert report(rig.history).usd == 3


def _after(first, then, *arguments):
    first()
    return then(*arguments)


def test_it_waits_for_a_save_that_has_found_no_tombstone(rig, monkeypatch):
    run, looked, go_on = small_family(rig), threading.Event(), threading.Event()

    def stall(*arguments):
        found = erasure.buried(*arguments)
        looked.set()
        go_on.wait()
        return found

    monkeypatch.setattr(store, "buried", stall)
    with ThreadPoolExecutor() as threads:
        copying = threads.submit(rig.copier.copy)
        looked.wait()
        deleting = threads.submit(run.delete)
        wait([deleting], 1)
        go_on.set()
    assert copying.result() and deleting.result() and rig.traces() == []


@pytest.mark.parametrize("rewind", [lambda run: run.retry(), lambda run: run.fork("first")])
@pytest.mark.parametrize("is_archived", [False, True])
def test_a_retry_or_a_fork_that_it_overtakes_leaves_nothing(
    redis_url, tmp_path, rewind, is_archived
):
    with closing(Rig(redis_url, tmp_path, blob_url=str(tmp_path / "blobs"))) as rig:
        for number in count():
            run = small_family(rig, failing=True)
            if is_archived:
                rig.archive()
            with suppress(stretto.RunNotFound), before_write(number, run.delete) as deleted:
                rewind(run)
                assert not deleted
            if not deleted:
                break
            assert rig.traces() == [] and not rig.redis.keys("stretto:staged*"), number
        assert number > 0


@pytest.mark.parametrize("start", [small_family, lambda rig: rig.client.get(key="kept").fork("0")])
def test_the_files_of_a_client_that_dies_while_it_starts_a_run_are_swept_up(
    redis_url, tmp_path, monkeypatch, start
):
    with closing(Rig(redis_url, tmp_path, blob_url=str(tmp_path / "blobs"))) as rig:
        kept = rig.run(call("work", value="${text}"), {"text": SECRET * 5000}, key="kept")
        for name in ("submit", "fork"):
            monkeypatch.setattr(rig.ledger.runs, name, lambda *_, **__: sys.exit())
        with pytest.raises(SystemExit):
            start(rig)
        for hours, folders in [(0, 2), (2, 1)]:
            rig.ledger._connection.skew = hours * 3_600_000
            FileSweeper(rig.services).tick()
            assert len(list(tmp_path.glob("blobs/*/"))) == folders
        assert kept.result() == SECRET * 5000 and not rig.redis.exists("stretto:expected")


def test_a_run_is_refused_once_its_files_may_have_been_swept_up(redis_url, tmp_path, monkeypatch):
    with closing(Rig(redis_url, tmp_path, blob_url=str(tmp_path / "blobs"))) as rig:
        submit = rig.ledger.runs.submit

        def stall(*args, **options):
            rig.ledger._connection.skew += 2 * 3_600_000
            return submit(*args, **options)

        monkeypatch.setattr(rig.ledger.runs, "submit", stall)
        with pytest.raises(BlobError, match="Try again"):
            small_family(rig)
        assert rig.client.runs() == []


def test_a_client_that_may_not_delete_files_can_repeat_a_submission(
    redis_url, tmp_path, monkeypatch
):
    with closing(Rig(redis_url, tmp_path, blob_url=str(tmp_path / "blobs"))) as rig:
        first = small_family(rig)
        monkeypatch.setattr("fsspec.implementations.local.LocalFileSystem.rm", lambda *_, **__: 0)
        monkeypatch.setattr("time.sleep", lambda _: None)
        assert small_family(rig).id == first.id and rig.redis.zcard("stretto:expected") == 1


def test_a_retry_is_refused_once_it_has_begun_and_else_wins(plain_rig, monkeypatch):
    run = small_family(plain_rig, failing=True)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(RunRemains, "uncopied_children", lambda *_: kill())
        run.delete()
    for rewind in (run.retry, lambda: run.fork("first")):
        with pytest.raises(stretto.RunNotFound, match="erased"):
            rewind()
    run.delete()

    run, begin = small_family(plain_rig, failing=True), Erasures.begin
    monkeypatch.setattr(Erasures, "begin", lambda *a, **k: run.retry() and begin(*a, **k))
    with pytest.raises(stretto.CannotDelete):
        run.delete()
    plain_rig.worker.work()
    assert run.result() == SECRET


def test_retention_takes_old_runs_with_their_children_and_no_other(rig, monkeypatch):
    monkeypatch.setattr("stretto.workers.keeper.erasure._AT_ONCE", 2)
    child = {"call": rig.write("early", {"steps": call("work")})}
    going = rig.run([child, {"ask": "?"}])
    again, ended_again = (
        rig.run([call("work", fail_until=1), last]) for last in ({"ask": "?"}, call("work"))
    )
    old = [rig.run(call("work", value=SECRET)) for _ in range(3)] + [small_family(rig)]
    rig.archive()
    cutoff = rig.ledger.server.time() + 0.001
    again.retry(), ended_again.retry()
    young = rig.run(call("work"))
    monkeypatch.setattr(rig.worker.ledger.server, "time", lambda: cutoff + 3600)
    with closing(HistoryPruner(rig.worker.services, 3600)) as duty:
        while duty.tick() < 60:
            pass
        rig.archive()
        duty.tick()
    left = rig.client.runs()
    assert {one.parent or one.id for one in left} == {going.id, again.id, ended_again.id, young.id}
    assert len(left) == 5 and not any(run.delete() for run in old) and rig.traces() == []


def test_a_key_whose_run_was_lost_with_history_says_so_and_can_be_freed(plain_rig):
    rig, step = plain_rig, call("work", value=1)
    first = rig.run(step, key="k")
    rig.archive()
    with rig.history._engine.begin() as connection:
        for table in ("runs", "snapshots"):
            connection.exec_driver_sql(f"DELETE FROM stretto_{table}")
    for run in (rig.run(step, key="k"), rig.client.get(key="k")):
        assert run.id == first.id  # Its work is not done twice.
        with pytest.raises(stretto.RunNotFound, match="stretto delete --key"):
            run.result()
    assert rig.client.get(key="k").delete()
    assert rig.run(step, key="k").result() == 1
