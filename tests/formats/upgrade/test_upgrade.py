"""The first release's own workers leave work of every kind, and this release finishes it."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest

import stretto
from tests.formats.test_v1_runs import ANSWERS, OUTCOMES
from tests.formats.upgrade.earlier_client import CENT, EVERY_SECOND, LARGE, SKILLS, submit
from tests.formats.upgrade.release import CLI
from tests.ops.command import Shell
from tests.support.api import bearer, serving
from tests.support.repository import Repo
from tests.support.waiting import wait_for

pytest_plugins = [
    "tests.formats.upgrade.release",
    "tests.support.webhooks",
]
pytestmark = pytest.mark.heavy

QUOTA = '[tenants.thrifty]\nquota = {usd = 0.02, per = "36500d"}\n'
SAME = "question in_line chat osop fan_out cycle nested failed cancelled queued"
#: As `OUTCOMES`, but with the calls of both releases.
MORE_OUTCOMES = {
    "trip": (["packed", [40, 1, True], "home"], ["packed", 40, 40, "home"]),
    "alone": ("upgrade", ["upgrade", "upgrade"]),
    "at_the_gate": ("upgrade", ["upgrade"]),
    "asleep": (["paid", True], ["paid"]),
    "later": ([10, 11], [5, 11]),
}


def leave_work(release, cluster, receiver):
    """Returns an API key."""

    def under_a_worker(function, **variables):
        arguments = ("worker", *SKILLS, "--pool", "default", "-c", 7)
        worker = release.spawn(
            cluster, *arguments, RECORDING="1", **receiver.variables, **variables
        )
        release.client(cluster, function)
        return worker

    under_a_worker("leave_only_in_history", STRETTO_RETENTION="1s").kill()
    worker = under_a_worker("keep_a_worker_busy")
    wait_for(lambda: not cluster.redis.exists("stretto:unarchived"), "the copies to history")
    wait_for(lambda: len({post.run for post in receiver.seen}) == 6, "the ended runs' webhooks")
    worker.kill()
    release.client(cluster, "go_on_without_workers")
    scopes = ("--scope", "read", "--tenant", "acme")
    return release.run(cluster, *CLI, "keys", "create", *scopes, "--json")["key"]


def finish(cluster, receiver):
    runs = {one.key: cluster.client.get(one.id) for one in cluster.client.runs() if one.key}
    before = {key: len(cluster.calls(run)) for key, run in runs.items()}
    cluster.open_gate("upgrade")
    cluster.start("default", skills=SKILLS, STRETTO_RETENTION="1s", **receiver.variables)
    for key, answer in ANSWERS.items():
        assert runs[key].answer(answer)
    runs["in_line"].answer(8, "amount")
    runs["failed"].retry()
    runs["cancelled"].retry()

    for key in SAME.split():
        output = runs[key].result(60)
        called = [one.value for one in cluster.calls(runs[key])[before[key] :]]
        assert (output, called) == OUTCOMES[key], key
    assert (runs["asleep"].status(), runs["later"].status()) == ("waiting", "queued")
    for ref in cluster.redis.zrange("stretto:timers", 0, -1):  # An hour passes.
        cluster.redis.zincrby("stretto:timers", -3_600_000, ref)
    for key, outcome in MORE_OUTCOMES.items():
        output = runs[key].result(60)
        assert (output, [one.value for one in cluster.calls(runs[key])]) == outcome, key
    return runs


def test_all_that_it_left_is_finished_and_kept(
    release, new_cluster, history_url, receiver, tmp_path
):
    places = {"history_url": history_url, "blob_url": str(tmp_path / "blobs")}
    cluster = new_cluster(QUOTA + receiver.settings(), **places)
    client = cluster.client
    receiver.usual = 503
    api_key = leave_work(release, cluster, receiver)
    receiver.usual = 204
    runs = finish(cluster, receiver)

    # A key still names its run, and only for the same request.
    assert submit(client, "finished", inputs={"n": 2}, tenant="acme").id == runs["finished"].id
    assert submit(client, "large", LARGE).result(0) == "x" * 66_000
    assert submit(client, "question").id == runs["question"].id
    with pytest.raises(stretto.InvalidInput, match="key"):
        submit(client, "finished", inputs={"n": 3}, tenant="acme")

    # What a tenant had spent stays spent.
    assert client.submit(CENT, tenant="thrifty").result(60) == "paid"
    with pytest.raises(stretto.RunFailed) as refusal:
        client.submit(CENT, tenant="thrifty").result(60)
    assert refusal.value.kind == "quota"

    fired = wait_for(lambda: client.runs(workflow="ticking"), "the schedule")
    assert client.get(fired[0].id).result(60) == "paid"
    assert client.deploy(EVERY_SECOND).version == 1 and client.undeploy("ticking")

    assert runs["archived"].result(0) == [2, 3]
    assert runs["finished"].fork("first", {"doubled": 50}).result(60) == [50, 51]
    # These began under one release, ended under the other, and are read from their snapshots.
    wait_for(lambda: not cluster.redis.exists(f"stretto:run:{runs['nested'].id}"), "its archiving")
    assert runs["nested"].state()["large"] == "x" * 66_000
    assert [one.key for one in client.runs(key_contains="archiv")] == ["archived"]

    with serving(cluster) as api:
        own = api.get("/v1/runs", headers=bearer(api_key)).json()["items"]
        assert [one["tenant"] for one in own] == ["acme", "acme"]
        assert api.post(
            "/v1/runs", json={"workflow": CENT}, headers=bearer(api_key)
        ).is_client_error

    def posted(status):
        return {post.run for post in receiver.seen if post.status == status}

    assert runs["finished"].id in posted(503)
    wait_for(lambda: posted(204) >= {run.id for run in runs.values()}, "every run's webhook")
    wait_for(lambda: not cluster.redis.exists("stretto:unarchived"), "the copies to history")
    cluster.assert_no_leaks()
    assert not cluster.errors()


def test_its_code_index_is_searched_and_updated(release, tmp_path):
    with closing(Shell(tmp_path)) as stretto:
        files = {"cart.py": "def total(prices):\n    return sum(prices)\n"}
        calling = "from cart import total\n\ndef {}(prices):\n    return total(prices)\n"
        shop = Repo(stretto.folder).write(files | {"order.py": calling.format("pay")}).commit()
        place = SimpleNamespace(folder=stretto.folder, environment=stretto.env)
        assert release.run(place, *CLI, "code", "index", "--json")["added"] == 2

        shop.write({"refund.py": calling.format("refund")})
        callers = json.dumps(stretto("code", "callers", "total", "--json").json)
        assert "order.py::pay" in callers and "refund.py::refund" in callers
