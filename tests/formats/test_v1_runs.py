"""What the first release stored of runs opens whole, and the runs that were going come to an end.

Nothing in `v1/` may change. If a test here fails, the code needs a migration.
"""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest

import stretto
from stretto.compose.check import prepare
from tests.formats import snapshot
from tests.support import calls
from tests.support.api import bearer, serving
from tests.support.waiting import wait_for

V1 = Path(__file__).parent / "v1"
NAMES = json.loads((V1 / "names.json").read_text())
ANSWERS = {"question": 7, "chat": "yes", "osop": "approve"}
#: Each run's output, and the values that its skills were called with after the upgrade.
OUTCOMES = {
    "question": (["asked", 7], []),
    "in_line": (["asked", 8], ["asked"]),
    "chat": (["hello", "heard 1", "hi", "order tea", "heard 4", "yes"], []),
    "osop": ({"sign": "approve", "mended": "mended"}, []),
    "asleep": ("tired", []),
    "retrying": ([30, 2, True], [30]),
    "fan_out": ([[1, 2, [3, 2, True], 4], 4, "last", "quota"], [3, 4, "last"]),
    "cycle": (
        ["draft 0", "draft 1", [10, 2, True], "draft 2", "sent"],
        [10, "draft 2", "sent"],
    ),
    "nested": ([[20, 2, True], 66_000], []),
    "failed": ("mended", ["booked"]),
    "cancelled": ([8, 9], [4, 9]),
    "queued": ([6, 7], [3, 7]),
    "forked": ([50, 51], [51]),
}


@contextmanager
def restored(folder):
    with snapshot.restored(V1, folder) as cluster:
        yield cluster, {name: cluster.client.get(id) for name, id in NAMES["runs"].items()}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """With no worker, so that nothing changes."""
    with restored(tmp_path_factory.mktemp("stored")) as both:
        yield both


def test_every_run_is_listed_as_it_was_left(stored):
    cluster, runs = stored
    listed = {info.id: info.status for info in cluster.client.runs()}
    by_status = {
        "succeeded": "archived finished chatted",
        "failed": "failed",
        "cancelled": "cancelled",
        "queued": "in_line queued forked",
        "waiting": "fan_out cycle nested question osop asleep chat retrying",
    }
    expected = {name: status for status, names in by_status.items() for name in names.split()}
    assert {name: listed[run.id] for name, run in runs.items()} == expected


def test_a_run_that_only_history_has_keeps_its_result_and_steps(stored):
    cluster, runs = stored
    run = cluster.client.get(key="first")
    assert (run.id, run.result(0), run.info().usage.usd) == (runs["archived"].id, [2, 3], 0.02)
    assert {(step.path, step.skill) for step in run.steps() if step.skill} == {
        ("0", "double"),
        ("1/branch[0]/0", "note"),
    }


def test_a_run_in_the_ledger_keeps_its_past(stored):
    cluster, runs = stored
    run = cluster.client.get(key="second", tenant="acme")
    assert (run.result(0), run.state("first")) == ([4, 5], {"n": 2, "doubled": 4})
    assert [event.data["status"] for event in run.events() if event.type == "run"] == [
        "queued",
        "running",
        "succeeded",
    ]
    with pytest.raises(stretto.RunFailed, match="Not yet"):
        runs["failed"].result(0)
    assert [(one.id, one.text) for one in runs["question"].questions()] == [("amount", "How many?")]
    assert cluster.client.checkpoints(thread="ada")[-1].next == ("confirm",)


def test_the_api_key_still_opens_its_tenants_runs_and_their_audit(stored):
    cluster, runs = stored
    with serving(cluster) as api:
        own = api.get("/v1/runs", headers=bearer(NAMES["api_key"])).json()["items"]
        assert [one["id"] for one in own] == [runs["forked"].id, runs["finished"].id]
        audit = api.get("/v1/audit", params={"since": "36500d"}).json()
    assert {one["name"]: one["calls"] for one in audit["skills"]}["double"] == 2


def test_the_runs_that_were_going_finish_and_repeat_only_what_was_cut_off(tmp_path):
    with restored(tmp_path) as (cluster, runs):
        cluster.start("default", skills=V1 / "skills.py")
        for name, answer in ANSWERS.items():
            assert runs[name].answer(answer)
        runs["in_line"].answer(8, "amount")
        runs["failed"].retry()
        runs["cancelled"].retry()

        for name, (output, values) in OUTCOMES.items():
            assert runs[name].result(60) == output, name
            assert [call.value for call in calls.read(tmp_path, runs[name].id)] == values, name

        cached = cluster.client.submit(V1 / "workflows/finished.yaml", {"n": 1})
        # The cache of that format did not say which code gave a result, so it is worked out again.
        assert (cached.result(60), len(cluster.calls(cached, "double"))) == ([2, 3], 1)
        fired = wait_for(lambda: cluster.client.runs(workflow="scheduled"), "the schedule", 90)
        assert cluster.client.get(fired[0].id).result(60) == "scheduled"
        assert cluster.client.undeploy("scheduled")
        wait_for(lambda: not cluster.redis.exists("stretto:unarchived"), "the copies to history")
        cluster.assert_no_leaks()
        assert not cluster.errors()


@pytest.mark.parametrize("path", sorted(V1.glob("workflows/*")), ids=lambda path: path.stem)
def test_its_workflow_files_still_load(path):
    assert prepare(path, None, base=None).flows
