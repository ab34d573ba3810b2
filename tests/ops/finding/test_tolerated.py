"""A run counts the failed items that it tolerated, so that they do not hide behind its status."""

import pytest

import stretto
from stretto.engine.client.direct import bulk
from tests.ops.finding.bank import EMPTY, needing, tolerating
from tests.support.archiving import leave_redis
from tests.support.steps import failure

pytestmark = pytest.mark.heavy


def test_a_parent_counts_its_childrens_too_and_a_retry_counts_afresh(own_cluster, client, tenant):
    child = own_cluster.write(tenant, tolerating(tenant))
    steps = [{"call": child}, *tolerating(tenant)["steps"], *needing(f"{tenant}-last")["steps"]]
    failure(run := client.submit({"steps": steps}))
    assert [one.tolerated for one in client.runs()] == [1, 2]

    own_cluster.open_gate(f"{tenant}-last")
    run.retry().result(60)  # It reuses the child, whose failure stands.
    assert run.info().tolerated == 2
    run.retry(tolerated=True).result(60)
    assert run.info().tolerated == 2

    own_cluster.open_gate(tenant)
    run.retry(tolerated=True).result(60)
    assert {one.tolerated for one in client.runs()} == {0}


def test_they_are_listed_and_retried_from_history(own_cluster, shell, tenant, monkeypatch):
    monkeypatch.setattr(bulk, "_ACTED_ON", 2)
    monkeypatch.setattr(bulk, "_COUNTED", 2)
    client = own_cluster.client
    runs = [client.submit(flow, tenant=tenant) for flow in (tolerating(tenant), *[EMPTY] * 3)]
    leave_redis(own_cluster, *runs)
    assert shell("runs", "--tenant", tenant).out.count("succeeded, 1 item failed") == 1
    own_cluster.open_gate(tenant)
    assert client.matching(tenant=tenant).retry(tolerated=True, dry_run=True).matched == 1
    assert client.matching(tenant=tenant).retry(tolerated=True) == stretto.BulkResult(1, 1)
    assert runs[0].result(60) == ["done", "done"]
