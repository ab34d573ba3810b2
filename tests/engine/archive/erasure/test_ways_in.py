"""With real workers: every kind of client erases a run, also when Redis is full."""

import json
from contextlib import closing

import pytest
import typer.main

import stretto
from stretto.engine.client.operator import OperatorClient
from stretto.engine.runtime.services import Services
from stretto.ops.cli.app import app
from tests.engine.archive.erasure.rig import SECRET, traces
from tests.support.api import bearer, serving, through
from tests.support.archiving import leave_redis
from tests.support.steps import call, many
from tests.support.waiting import wait_for

pytestmark = pytest.mark.heavy

QUOTA = '[tenants.acme]\nquota = {usd = 0.5, per = "36500d"}'
STEPS = [many(3, call("cached", value="${text}")), call("threaded", value="${text}")]
INPUTS = {"text": SECRET * 5000}


def elsewhere(cluster):
    """A client that has only Redis's URL."""
    changes = {"home": cluster.folder / "elsewhere", "blob_url": None}
    services = Services.connect(cluster.settings.model_copy(update=changes), 1)
    return closing(OperatorClient.on(services))


def test_through_a_worker_the_api_and_the_command(new_cluster, tmp_path, capsys):
    cluster = new_cluster(QUOTA, blob_url=str(tmp_path / "blobs"))
    cluster.start("default", "io")

    def command(run):
        arguments = [
            "delete",
            "-y",
            "--url",
            cluster.url,
            "--key",
            SECRET,
            "--tenant",
            "acme",
            "--json",
        ]
        typer.main.get_command(app)(arguments, standalone_mode=False)
        return json.loads(capsys.readouterr().out) == {"id": run.id, "deleted": True, "forks": []}

    with elsewhere(cluster) as other, serving(cluster) as api, through(api) as remote:
        ways = (
            lambda run: other.get(run.id).delete(),
            lambda run: remote.client.get(run.id).delete(),
        )
        for delete in (*ways, command):
            for is_archived in (False, True):
                run = cluster.submit(STEPS, INPUTS, key=SECRET, tenant="acme")
                run.result(60)
                if is_archived:
                    leave_redis(cluster, run)
                    assert other.get(run.id).steps() and traces(cluster.settings)
                assert delete(run) and traces(cluster.settings) == []

        run = cluster.submit(call("cent", usd=0.5), tenant="acme")
        run.result(60)
        keys = api.new_key("submit", "read", tenant="acme"), api.new_key("admin", tenant="other")
        replies = [api.delete(f"/v1/runs/{run.id}", headers=bearer(key)) for key in keys]
        assert [one.status_code for one in replies] == [403, 404]
        handle = remote.client.get(run.id)
        assert handle.delete() and not handle.delete()
        with pytest.raises(stretto.RunFailed, match="quota"):
            cluster.run(call("cent"), tenant="acme")
        with pytest.raises(stretto.CannotDelete):
            remote.submit({"ask": "?"}).delete()
    assert not cluster.errors()


def test_a_full_redis_blocks_neither_lookups_nor_erasure(new_cluster):
    cluster = new_cluster(lease=2)
    [worker] = cluster.start("default")
    run = cluster.submit(call("work", value="${text}"), INPUTS)
    leave_redis(cluster, run)
    cluster.redis.config_set("maxmemory", 1)
    full_since = cluster.client.services.ledger.server.time()

    def last_beat():
        return cluster.redis.zrange("stretto:workers", 0, 0, withscores=True)[0][1] / 1000

    wait_for(lambda: last_beat() > full_since + 2, "a lease to pass", 60)
    with elsewhere(cluster) as other:
        found = other.get(run.id)
        assert (found.result(60), found.state()["text"]) == (INPUTS["text"],) * 2
        assert found.delete() and traces(cluster.settings) == []

        cluster.redis.config_set("maxmemory", 0)
        run = cluster.submit(call("work"))
        run.result(60)
        found = other.get(run.id)
        worker.kill()
        wait_for(lambda: not other.services.ledger.workers.served_pools(), "it to be missed")
        with pytest.raises(stretto.StrettoError, match="no worker is running"):
            found.delete()
        assert found.status() == "succeeded"


def test_history_retention_erases_a_function_with_its_signals_and_logs(new_cluster):
    cluster = new_cluster(history_retention=1)
    cluster.start("default", skills="tests.engine.archive.erasure.served")
    run = cluster.client.submit("greet", {"name": SECRET})
    run.signal("unread", SECRET)
    wait_for(run.logs, "it to print", 60)
    parts = {place.rpartition(":")[2] for place in traces(cluster.settings)}
    assert {"logs", "signals", "transcript"} <= parts
    run.signal("go")
    wait_for(lambda: cluster.redis.keys("stretto:restoring:*"), "it to grow old", 60)
    wait_for(lambda: not cluster.redis.exists("stretto:erasing"), "it to be erased", 60)
    assert traces(cluster.settings) == [] and not cluster.errors()
