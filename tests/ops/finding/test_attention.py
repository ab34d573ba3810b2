"""A failed undo shows wherever an operator looks, until it has been run again."""

import json
import re

import pytest

import stretto
from tests.ops.finding.bank import EMPTY, refunding, tolerating
from tests.support.archiving import leave_redis
from tests.support.steps import failure
from tests.support.waiting import wait_for
from tests.support.webhooks import receiver  # noqa: F401

pytestmark = pytest.mark.heavy


def metric(api):
    return float(
        re.search(r"^stretto_runs_needing_attention (.*)", api.get("/metrics").text, re.M)[1]
    )


def test_it_is_a_filter_and_a_metric_until_the_undo_succeeds(own_cluster, own_api, client, tenant):
    before = metric(own_api)
    old, fine = client.submit(refunding(tenant), labels={"a": "b"}), client.submit(EMPTY)
    leave_redis(own_cluster, old, fine)
    failure(new := client.submit(refunding(tenant)))
    found = client.runs(attention=True)
    assert [one.id for one in found] == [new.id, old.id]
    assert all("undo" in one.attention for one in found)
    assert [one.id for one in client.runs(attention=True, labels={"a": "b"})] == [old.id]
    assert fine.info().attention is None and metric(own_api) == before + 2
    with pytest.raises(stretto.CannotRewind):
        fine.retry_undo()

    own_cluster.open_gate(tenant)
    failure(new.retry_undo())
    assert client.matching(since="1h").retry_undo() == stretto.BulkResult(1, 1)
    failure(old)
    assert client.runs(attention=True) == [] and metric(own_api) == before
    leave_redis(own_cluster, old)
    assert old.info().attention is None


def test_it_can_be_dismissed_without_the_undo(client, tenant):
    for run in (runs := [client.submit(refunding(tenant)) for _ in range(2)]):
        failure(run)
    failure(runs[0].dismiss())
    assert client.matching(attention=True).dismiss() == stretto.BulkResult(1, 1)
    failure(runs[1])
    assert client.runs(attention=True) == []


def test_the_doctor_finds_it_and_retry_mends_it(own_cluster, shell, tenant):
    def codes(code):
        found = shell("doctor", "--json", code=code).json["findings"]
        return {one["code"]: one["cause"] for one in found}

    failure(run := own_cluster.client.submit(refunding(tenant), tenant=tenant))
    lenient = own_cluster.client.submit(tolerating(tenant), tenant=tenant)
    assert run.id in codes(1)["attention.needed"]
    assert "undo" in shell("runs", "--attention", "--tenant", tenant).out
    assert lenient.result(60) != ["done", "done"]
    own_cluster.open_gate(tenant)
    shell("retry", run.id, "--undo"), shell("retry", lenient.id, "--tolerated")
    failure(run)
    assert run.info().attention is None and lenient.result(60) == ["done", "done"]


def test_a_webhook_that_asks_is_told(new_cluster, receiver):  # noqa: F811
    cluster = new_cluster(receiver.settings() + 'statuses = ["attention", "failed"]')
    cluster.start(
        "default", skills=["tests.support.skills", "tests.ops.finding.bank"], **receiver.variables
    )
    run = cluster.client.submit(refunding("never"))
    wait_for(lambda: len(receiver.seen) == 2, "two posts", 60)
    told = {json.loads(post.body)["type"]: post.run for post in receiver.seen}
    assert told == {"run.attention": run.id, "run.failed": run.id}
