"""What this release stores opens whole, and the runs that were going come to an end.

`record_runs.py` made `v2/`. Once that is released, a failure here calls for a migration.
"""

import json
from decimal import Decimal
from unittest.mock import ANY

import pytest

import stretto
from tests.formats.record_runs import SKILLS, V2
from tests.formats.snapshot import restored
from tests.formats.test_v1_runs import ANSWERS, OUTCOMES
from tests.support.api import bearer, serving
from tests.support.waiting import wait_for

PRICE, ADA = {"price": Decimal("10.10")}, {"customer": "ada"}
#: As `OUTCOMES`.
MORE_OUTCOMES = {
    "archived_cancelled": ("over", ["booked"]),
    "failed": ("mended", ["booked"]),
    "tally": (21, [21]),
    "errand": (["set out", 60, "tea"], [60]),
    "gathering": ([1, [50, 2, True], "6.0", True], [50, ANY]),
    "canvas": (173, [70, 173]),
    "countersigned": ([True, "12.0"], []),
    "dozing": (True, []),
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """With no worker, so that nothing changes."""
    with restored(V2, tmp_path_factory.mktemp("stored")) as cluster:
        yield cluster


def test_every_run_is_listed_as_it_was_left(stored):
    by_status = {
        "succeeded": "archived archived_file chatted",
        "failed": "failed",
        "cancelled": "archived_cancelled",
        "queued": "in_line queued",
        "waiting": "fan_out cycle nested errand gathering canvas tally countersigned question "
        "osop chat dozing",
    }
    expected = {key: status for status, keys in by_status.items() for key in keys.split()}
    assert {one.key: one.status for one in stored.client.runs() if one.key} == expected


def test_runs_are_found_by_label_and_by_key_in_redis_and_in_history(stored):
    def keys(**filters):
        return {one.key for one in stored.client.runs(**filters)}

    assert keys(labels=ADA) == keys(labels=ADA, workflow="invoice") == {"archived"}
    assert keys(labels={"batch": "7"}) == {"queued"}
    assert keys(key_contains="_file") == {"archived_file"}
    again = stored.client.submit("invoice", PRICE, key="archived", labels=ADA)
    assert again.id == stored.client.get(key="archived").id


def test_a_snapshot_keeps_a_runs_values_and_logs(stored):
    run = stored.client.get(key="archived")
    assert not stored.redis.exists(f"stretto:run:{run.id}")
    state = run.state()
    assert (state["taxed"], state["due"]) == ("12.120", "2030-01-31")
    assert [(line.source, line.message) for line in run.logs()] == [
        ("stdout", "Taxing 10.10"),
        ("shop", "The rate is a guess."),
    ]
    assert stored.client.get(key="archived_file").state("first") == {"n": 1, "doubled": 2}


def test_a_schedule_keeps_its_tenant_its_pause_and_the_times_that_have_run(stored):
    schedule = stored.client.schedule("daily", "acme")
    info = schedule.info()
    assert info.paused_at and [one.status for one in info.last_runs] == ["succeeded"] * 2
    plan = schedule.backfill("2020-01-01", "2020-01-04", dry_run=True)
    assert ([time.day for time in plan.times], plan.skipped) == ([3], 2)


@pytest.mark.heavy
def test_the_api_key_opens_its_tenants_runs_and_an_erased_one_is_still_accounted_for(stored):
    headers = bearer(json.loads((V2 / "names.json").read_text())["api_key"])
    with serving(stored) as api:
        own = api.get("/v1/runs", headers=headers).json()["items"]
        audit = api.get("/v1/audit", params={"since": "36500d", "tenant": "acme"}).json()
    assert [one["workflow"] for one in own] == ["daily", "daily"]
    assert {one["name"]: one["calls"] for one in audit["skills"]} == {"note": 2, "add_tax": 1}


@pytest.mark.heavy
def test_the_runs_that_were_going_finish_and_repeat_only_what_was_cut_off(tmp_path):
    with restored(V2, tmp_path) as cluster:
        client = cluster.client
        runs = {one.key: client.get(one.id) for one in client.runs() if one.key}
        cluster.start("default", skills=SKILLS)
        for key, answer in ANSWERS.items():
            assert runs[key].answer(answer)
        runs["in_line"].answer(8, "amount")
        assert runs["countersigned"].answer(True, by="bob")
        assert runs["tally"].signal("amount", 0)
        assert not runs["tally"].signal("amount", 1, key="first")
        runs["failed"].retry()
        runs["archived_cancelled"].retry().signal("end", "over")

        outcomes = {key: OUTCOMES[key] for key in runs.keys() & OUTCOMES.keys()} | MORE_OUTCOMES
        for key, outcome in outcomes.items():
            output = runs[key].result(60)
            assert (output, [call.value for call in cluster.calls(runs[key])]) == outcome, key
        assert runs["archived_file"].fork("first", {"doubled": 50}).result(60) == [50, 51]

        # The customer's quota has room for one more call.
        assert client.submit("invoice", PRICE, labels=ADA).result(60) == "12.120"
        with pytest.raises(stretto.RunFailed) as refusal:
            client.submit("invoice", PRICE, labels=ADA).result(60)
        assert refusal.value.kind == "quota"

        wait_for(lambda: not cluster.redis.exists("stretto:unarchived"), "the copies to history")
        cluster.assert_no_leaks()
        assert not cluster.errors()
