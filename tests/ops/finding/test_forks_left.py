"""A fork outlives its original with a copy of its data, so a delete names it."""

import pytest

import stretto
from tests.support.api import ADMIN_KEY, bearer
from tests.support.archiving import leave_redis

pytestmark = pytest.mark.heavy


@pytest.fixture
def forked(own_cluster, tenant):
    """A run, and the IDs of its fork in history and of that one's fork in Redis."""
    flow = {"steps": [{"id": "first", "skill": "work"}]}
    run = own_cluster.client.submit(flow, tenant=tenant, key="a", labels={"of": tenant})
    run.result(60)
    leave_redis(own_cluster, fork := run.fork("first"))
    (second := fork.fork("first")).result(60)
    return run, [fork.id, second.id]


def test_the_api_names_them(own_api, forked):
    run, forks = forked
    reply = own_api.request("DELETE", f"/v1/runs/{run.id}", headers=bearer(ADMIN_KEY))
    assert reply.json() == {"id": run.id, "deleted": True, "forks": forks}
    listed = own_api.get(f"/v1/runs?fork_of={run.id}", headers=bearer(ADMIN_KEY)).json()
    assert [one["id"] for one in listed["items"]] == forks[:1]


def test_python_names_them_even_when_the_run_has_gone(client, forked):
    run, forks = client.get(forked[0].id), forked[1]
    assert run.delete() == stretto.DeleteResult(True, forks)
    assert run.delete() == stretto.DeleteResult(False, forks)
    (third := client.get(forks[1]).fork("first")).result(60)
    assert third.delete() == stretto.DeleteResult(True, [])


def test_the_command_names_them(shell, tenant, forked):
    said = shell("delete", "--tenant", tenant, "--key", "a", "--yes", code=1).out
    assert "is erased" in said and all(id in said for id in forked[1])


def test_a_bulk_delete_by_key_names_them_and_one_by_label_takes_them(client, tenant, forked):
    result = client.matching(key="a").delete()
    assert (result.done, list(result.skipped)) == (1, forked[1])
    assert client.matching(labels={"of": tenant}).delete().done == 2
