"""Live and ended runs come in one list, under the same filters by every way in."""

import asyncio
from datetime import timedelta

import pytest

import stretto
from stretto.engine.ledger import run_index
from tests.ops.finding.bank import ASKING, EMPTY, needing
from tests.support.archiving import leave_redis
from tests.support.steps import asked
from tests.support.waiting import wait_for

pytestmark = pytest.mark.heavy


def ids(runs):
    return [one.id for one in runs]


@pytest.mark.parametrize("sifted", [1, 1000])
def test_each_filter_finds_runs_in_redis_and_in_history(
    own_cluster, client, tenant, monkeypatch, sifted
):
    monkeypatch.setattr(run_index, "_SIFTED", sifted)
    gold = {"customer": 42, "plan": "a=b, é"}
    old = client.submit(EMPTY | {"name": "x"}, key="Order-1", labels=gold)
    leave_redis(own_cluster, old)
    leave_redis(own_cluster, failed := client.submit(needing(tenant), labels={"customer": "7"}))
    asked(live := client.submit(ASKING | {"name": "x"}, key="order-10", labels={"customer": 42}))
    own_cluster.client.submit(EMPTY, key="Order-1", labels=gold, tenant=f"{tenant}-other")
    then = failed.info().created_at
    for filters, wanted in [
        ({}, [live, failed, old]),
        ({"labels": {"customer": 42}}, [live, old]),
        ({"labels": gold}, [old]),
        ({"labels": {"customer": "4"}}, []),
        ({"labels": {"customer": "42"}, "status": "waiting"}, [live]),
        ({"status": "running"}, []),
        ({"key": "Order-1"}, [old]),
        ({"key": "order-10", "workflow": "x"}, [live]),
        ({"key": "order-10", "status": "failed"}, []),
        ({"key_contains": "DER-1"}, [live, old]),
        ({"since": then}, [live, failed]),
        ({"until": then.isoformat()}, [old]),
        ({"since": timedelta(hours=1), "until": "30m"}, []),
        ({"attention": True}, []),
    ]:
        assert ids(client.runs(**filters)) == ids(wanted), filters
    assert old.info().labels == {"customer": "42", "plan": "a=b, é"}
    assert [one.labels for one in client.runs(limit=2)] == [{"customer": "42"}, {"customer": "7"}]


def test_pages_meet_without_a_gap_while_runs_are_submitted(own_cluster, client):
    leave_redis(own_cluster, *(runs := [client.submit(EMPTY) for _ in range(4)]))
    runs += [client.submit(EMPTY, at="1h") for _ in range(3)]
    whole, seen, page = ids(client.runs()), [], client.runs(limit=2)
    while page:
        seen += ids(page)
        client.submit(EMPTY)
        page = client.runs(limit=2, before=page[-1] if len(seen) % 4 else page[-1].id)
    assert seen == whole and set(seen) == set(ids(runs))


def test_a_search_fetches_only_the_live_runs_that_may_fit(own_cluster, tenant, monkeypatch):
    client = own_cluster.client
    monkeypatch.setattr(client, "_tenant", tenant)
    rare = client.submit(EMPTY | {"name": "x"}, at="1h", key="STRASSE-1", labels={"city": "Köln"})
    for number in range(30):
        client.submit(EMPTY, at="1h", key=f"order-{number}", labels={"city": "Bonn"})
    fetched, facts = [], run_index.RunIndex.facts
    monkeypatch.setattr(
        run_index.RunIndex, "facts", lambda self, ids: fetched.extend(ids) or facts(self, ids)
    )
    for filters in ({"labels": {"city": "Köln"}}, {"workflow": "x"}, {"key_contains": "straße"}):
        assert ids(client.runs(**filters)) == [rare.id]
    assert client.runs(status="failed") == [] and set(fetched) == {rare.id}
    other = client.submit(EMPTY, at="1h", key="Große-Straße")
    assert ids(client.runs(key_contains="STRASSE")) == [other.id, rare.id]


def test_a_search_leaves_archived_runs_to_history_and_finds_the_first_formats(own_cluster, client):
    ended, waiting = client.submit(EMPTY), client.submit(EMPTY, at="1h")
    wait_for(lambda: own_cluster.redis.zscore("stretto:expiring", ended.id), "its copy")
    assert own_cluster.redis.zmscore("stretto:live", [ended.id]) == [None]
    own_cluster.redis.delete("stretto:live")
    assert ids(client.runs()) == [waiting.id, ended.id]


def test_a_retried_run_is_listed_once_and_as_it_is_now(own_cluster, client, tenant):
    flow = {"steps": [*needing(tenant)["steps"], *ASKING["steps"]]}
    leave_redis(own_cluster, run := client.submit(flow, labels={"a": "b"}))
    own_cluster.open_gate(tenant)
    asked(run.retry())
    assert [one.status for one in client.runs(labels={"a": "b"})] == ["waiting"]
    assert client.runs(labels={"a": "b"}, status="failed") == []


def test_a_filter_that_cannot_be_meant_is_refused(client):
    for filters in ({"since": "soon"}, {"labels": "a=b"}, {"labels": {"customer": None}}):
        with pytest.raises(stretto.InvalidInput):
            client.runs(**filters)
    with pytest.raises(TypeError, match="'label'"):
        client.runs(label={"a": "b"})


def test_the_async_client_finds_and_acts(address, tenant):
    async def main():
        async with stretto.AsyncClient(**address, tenant=tenant) as client:
            run = await client.submit(EMPTY, at="1h", labels={"a": 1})
            assert (await client.matching(labels={"a": 1}).cancel()).done == 1
            with pytest.raises(stretto.RunCancelled):
                await run.result(60)
            assert ids(await client.runs(labels={"a": 1}, status="cancelled")) == [run.id]

    asyncio.run(main())


def test_the_command_line_labels_filters_and_pages(shell, tenant):
    flow, own = shell.flow({"set": {"a": 1}}), ("--tenant", tenant)
    first, second = (
        shell("submit", flow, *own, "--label", "customer=4=2", "--key", key).out.strip()
        for key in ("Order-1", "Order-2")
    )
    chosen = "runs", *own, "--label", "customer=4=2", "--since", "1h", "--key-contains", "order"
    listed = shell(*chosen, "-n", 1)
    assert listed.out.split()[-2:] == ["Order-2", "customer=4=2"]
    assert f"--before {second}" in listed.err
    assert [one["id"] for one in shell(*chosen, "--before", second, "--json").json] == [first]
    assert "NAME=VALUE" in shell("runs", "--label", "customer", code=2).err


def test_the_audit_command_filters_and_groups_by_label(own_cluster, client, address, shell, tenant):
    pairs = (tenant, "ada"), (tenant, "ada"), (tenant, "bo"), ("another", "ada")
    runs = [client.submit(EMPTY, labels={"shop": shop, "user": user}) for shop, user in pairs]
    leave_redis(own_cluster, *runs)
    if "api_key" in address:
        del shell.env["STRETTO_HISTORY_URL"]
        shell.env |= {"STRETTO_URL": address["url"], "STRETTO_API_KEY": address["api_key"]}
    report = shell("audit", "--label", f"shop={tenant}", "--group-by", "user", "--json").json
    assert {one["name"]: one["count"] for one in report["groups"]} == {"ada": 2, "bo": 1}


@pytest.mark.parametrize("name", ["workflow", "tenant", "key", "key_contains"])
def test_a_filter_with_bytes_that_are_not_text_is_refused_by_name(client, name):
    with pytest.raises(stretto.InvalidInput, match=f"`{name}` is not valid text"):
        client.runs(**{name: "K\udcf6ln"})
