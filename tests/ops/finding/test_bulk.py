"""Cancelling, retrying and deleting all the runs that fit some filters."""

import signal
import subprocess

import pytest

import stretto
from stretto.engine.client.direct import bulk
from stretto.engine.ledger.new_run import idempotency_key
from tests.ops.finding.bank import ASKING, EMPTY, needing, tolerating
from tests.support.api import bearer
from tests.support.archiving import leave_redis
from tests.support.steps import asked
from tests.support.waiting import wait_for

pytestmark = pytest.mark.heavy
LATER = {"at": "1h", "labels": {"batch": "7"}}


def ended(*runs):
    wait_for(lambda: all(run.status().ended for run in runs), "them to end", 60)
    return [run.status() for run in runs]


def test_only_the_tenants_own_runs_that_fit_are_cancelled(own_cluster, client, tenant):
    ended(client.submit(EMPTY, labels={"batch": "7"}))
    ours = [client.submit(EMPTY, **LATER) for _ in range(3)]
    spared = [
        client.submit(EMPTY, at="1h", labels={"batch": "8"}),
        own_cluster.client.submit(EMPTY, **LATER, tenant=f"{tenant}-other"),
    ]
    batch, reports = client.matching(labels={"batch": 7}), []
    assert batch.cancel(dry_run=True) == stretto.BulkResult(matched=3)
    assert {run.status() for run in ours} == {"queued"}
    assert batch.cancel(progress=lambda *told: reports.append(told)) == stretto.BulkResult(3, 3)
    assert reports[-1] == (3, 3) and set(ended(*ours)) == {"cancelled"}
    assert batch.cancel() == stretto.BulkResult()
    assert {run.status() for run in spared} == {"queued"}


def test_a_child_follows_its_parent_and_does_not_make_it_fail(own_cluster, client, tenant):
    child = own_cluster.write(tenant, ASKING)
    asked(run := client.submit({"steps": [{"call": child}]}, labels={"a": "b"}))
    assert len(client.runs(labels={"a": "b"})) == 2
    assert client.matching(labels={"a": "b"}).cancel().done == 1
    assert ended(run) == ["cancelled"]


def test_runs_are_retried_from_redis_and_from_history(own_cluster, client, tenant):
    leave_redis(own_cluster, old := client.submit(needing(tenant)))
    new, lenient, good = map(client.submit, (needing(tenant), tolerating(tenant), EMPTY))
    assert ended(new, lenient, good) == ["failed", "succeeded", "succeeded"]
    own_cluster.open_gate(tenant)
    assert client.matching(since="1h").retry() == stretto.BulkResult(2, 2)
    assert old.result(60) == new.result(60) == "done"
    assert client.matching(since="1h").retry(tolerated=True) == stretto.BulkResult(1, 1)
    assert lenient.result(60) == ["done", "done"] and lenient.info().tolerated == 0


def test_a_customers_ended_runs_are_erased_with_their_children(own_cluster, client, tenant):
    ada, parent = {"customer": tenant}, {"steps": [{"call": own_cluster.write(tenant, EMPTY)}]}
    leave_redis(own_cluster, client.submit(parent, labels=ada, key="Order-1"))
    theirs = own_cluster.client.submit(EMPTY, labels=ada, tenant=f"{tenant}-other")
    ended(client.submit(EMPTY, labels=ada), other := client.submit(EMPTY), theirs)
    going = client.submit(EMPTY, labels=ada, at="1h")
    result = client.matching(labels=ada).delete()
    assert (result.matched, result.done, list(result.skipped)) == (2, 2, [going.id])
    assert "not ended" in result.skipped[going.id]
    assert [one.id for one in client.runs()] == [going.id, other.id]
    assert client.runs(key_contains="order") == [] and theirs.status() == "succeeded"
    assert client.matching(labels=ada).delete() == stretto.BulkResult(skipped=result.skipped)


def test_a_delete_names_the_child_whose_parent_does_not_fit(own_cluster, client, tenant):
    ended(parent := client.submit({"steps": [{"call": own_cluster.write(tenant, EMPTY)}]}))
    (child,) = [one for one in client.runs() if one.parent]
    result = client.matching(workflow=child.workflow).delete()
    assert (result.done, list(result.skipped)) == (0, [child.id])
    assert parent.id in result.skipped[child.id]


def test_the_command_erases_only_when_it_is_told_to(own_cluster, shell, tenant):
    ended(*(own_cluster.client.submit(EMPTY, tenant=tenant, key=key) for key in "ab"))
    shell("delete", "--tenant", tenant, "--key", "a", code=2)
    going = own_cluster.client.submit(EMPTY, tenant=tenant, at="1h")
    erased = shell("delete", "--tenant", tenant, "--yes", code=1)
    assert erased.out.startswith(f"Erased 2 runs.\nSkipped 1 run:\n  {going.id}: ")
    assert going.id in shell("delete", "--tenant", tenant, code=1).out
    assert [one.id for one in own_cluster.client.runs(tenant=tenant)] == [going.id]


def test_the_command_erases_every_run_that_has_had_a_key(own_cluster, shell, tenant):
    client = own_cluster.client
    leave_redis(own_cluster, client.submit(EMPTY, tenant=tenant, key="a"))
    own_cluster.redis.delete(idempotency_key(tenant, "a"))  # As `key_retention` does.
    ended(*(client.submit(EMPTY, tenant=tenant, key=key) for key in "ab"))
    assert shell("delete", "--tenant", tenant, "--key", "a", "--yes").out == "Erased 2 runs.\n"
    assert [one.key for one in client.runs(tenant=tenant)] == ["b"]


def test_a_filter_that_is_missing_or_empty_does_not_mean_every_run(client):
    for filters in ({}, {"labels": {}}, {"key_contains": ""}, {"tenant": ""}, {"status": "faild"}):
        with pytest.raises(stretto.InvalidInput):
            client.matching(**filters)
    with pytest.raises(stretto.InvalidInput, match="alone"):
        client.matching(tenant="another")


def test_it_can_be_interrupted_and_repeated_and_leaves_out_newer_runs(
    own_cluster, tenant, monkeypatch
):
    monkeypatch.setattr(bulk, "_ACTED_ON", 2)
    monkeypatch.setattr(bulk, "_COUNTED", 3)
    client, late = own_cluster.client, []
    runs = [client.submit(EMPTY, at="1h", tenant=tenant) for _ in range(7)]

    def interrupt(done, total):
        assert (done, total) == (2, 7)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        client.matching(tenant=tenant).cancel(progress=interrupt)
    wait_for(lambda: len(client.runs(tenant=tenant, status="cancelled")) == 2, "the first two")
    result = client.matching(tenant=tenant).cancel(
        progress=lambda *_: late.append(client.submit(EMPTY, at="1h", tenant=tenant))
    )
    assert result == stretto.BulkResult(5, 5) and set(ended(*runs)) == {"cancelled"}
    assert {run.status() for run in late} == {"queued"}


def test_a_key_acts_within_its_tenant_its_scopes_and_its_permissions(own_cluster, own_api, tenant):
    submit = own_cluster.client.submit
    ours, privileged, theirs = (
        submit(needing(tenant), tenant=owner, permissions=permissions, labels={"test": tenant})
        for owner, permissions in [(tenant, []), (tenant, ["pay"]), (f"{tenant}-other", [])]
    )
    ended(ours, privileged, theirs)
    own_cluster.open_gate(tenant)

    def post(*scopes, action="retry", **body):
        headers = bearer(own_api.new_key(*scopes, tenant=tenant))
        return own_api.post(f"/v1/bulk/{action}", json=body, headers=headers)

    assert post("read", status="failed").status_code == 403
    assert post("read", "submit", tenant=f"{tenant}-other").status_code == 403
    assert post("read", "submit", action="delete", status="failed").status_code == 403
    assert post("read", "submit").status_code == 422
    assert post("read", "submit", status="failed", label="misspelt").status_code == 422
    page = post("read", "submit", labels={"test": tenant}).json()
    assert (page["matched"], page["done"], list(page["failed"])) == (2, 1, [privileged.id])
    assert ended(ours, privileged, theirs) == ["succeeded", "failed", "failed"]


def test_the_command_says_how_many_match_and_asks(own_cluster, shell, tenant):
    runs = [own_cluster.client.submit(EMPTY, **LATER, tenant=tenant) for _ in range(2)]
    command = "cancel", "--tenant", tenant, "--label", "batch=7"

    def asking():
        (process := shell.start(*command, stdin=subprocess.PIPE)).wait_to_say("Cancel 2 runs?")
        return process

    assert "--yes" in shell(*command, code=2).err
    (declined := asking()).popen.communicate(b"\n")
    (stopped := asking()).signal(signal.SIGINT)
    stopped.ends(1).popen.stdin.close()
    assert "Nothing was done" in declined.ends(1).err
    assert {run.status() for run in runs} == {"queued"}

    agreed = asking()
    late = own_cluster.client.submit(EMPTY, **LATER, tenant=tenant)
    agreed.popen.communicate(b"y\n")
    assert agreed.ends().out == "Cancelled 2 runs.\n"
    assert set(ended(*runs)) == {"cancelled"} and late.status() == "queued"
    assert shell("retry", *command[1:], "--yes", "--json").json["done"] == 2
    assert "not both" in shell("cancel", late.id, "--status", "queued", code=2).err
    assert "filters" in shell("retry", code=2).err
