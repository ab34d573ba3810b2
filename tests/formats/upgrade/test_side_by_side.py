"""Two releases never serve one Redis together, and the earlier one changes nothing afterwards."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from tests.formats.upgrade.earlier_client import CENT, EVERY_SECOND, LARGE, SKILLS, submit
from tests.support.api import bearer
from tests.support.cluster import Cluster
from tests.support.waiting import wait_for

pytest_plugins = ["tests.formats.upgrade.release"]
pytestmark = pytest.mark.heavy

WORKER = ("worker", *SKILLS, "--pool", "default", "-c", 2)
REFUSAL = "a newer Stretto serves it"


def test_a_new_worker_waits_for_the_old_which_leave_new_work_alone(release, new_cluster):
    cluster = new_cluster(shutdown_grace=120)
    old = release.spawn(cluster, *WORKER)
    release.client(cluster, "start_a_long_step")
    new = cluster.launch(skills=SKILLS)
    wait_for(lambda: f"stopped: default-{old.pid}@" in new.output, "the new worker to wait", 60)

    run = cluster.client.submit(CENT)
    cluster.client.deploy(EVERY_SECOND)
    assert "deployed by a newer Stretto" in release.client(cluster, "submit_deployed", "ticking")
    # The old worker has had the run's message, and has seen that the schedule is due.
    wait_for(lambda: cluster.redis.hget(f"stretto:run:{run.id}", "repairs"), "a second message")
    wait_for(lambda: "deployed by a newer Stretto" in old.output, "the old scheduler")
    assert not cluster.calls(run) and not cluster.client.runs(workflow="ticking")

    old.process.send_signal(signal.SIGTERM)
    wait_for(lambda: "worker.stopping" in old.output, "the old worker to drain")
    cluster.open_gate("drain")
    new.ready()
    long = cluster.client.get(key="long")
    assert (long.result(60), run.result(60)) == ("paid", "paid")
    served = [(one.skill, one.worker) for one in cluster.calls(long) + cluster.calls(run)]
    assert served == [("alone", old.pid), ("note", new.pid), ("note", new.pid)]
    wait_for(lambda: cluster.client.runs(workflow="ticking"), "the schedule")


def test_old_processes_that_come_later_change_nothing(release, new_cluster, tmp_path):
    cluster = new_cluster(blob_url=str(tmp_path / "blobs"), retention="5s")
    api = release.spawn(cluster, "serve", "--port", 0, STRETTO_API_KEY="the-old-key")
    release.spawn(cluster, *WORKER).kill()
    [new] = cluster.start("default", skills=SKILLS)
    asking, large = submit(cluster.client, "question"), submit(cluster.client, "large", LARGE)
    wait_for(asking.questions, "the question")
    wait_for(lambda: cluster.redis.zscore("stretto:expiring", large.id), "the copy to history")
    new.kill()
    # An old keeper would now forget this run, and delete the file that its snapshot refers to.
    cluster.redis.zadd("stretto:expiring", {large.id: 1})
    queued = cluster.client.submit(CENT)

    old = release.spawn(cluster, *WORKER)
    address = next(word for word in api.output.split() if word.startswith("http://"))
    url = f"{httpx.URL(address).join('/v1/runs/')}{asking.id}/cancel"
    with ThreadPoolExecutor() as pool:  # Each waits a while, as it would for any outage.
        options = {"headers": bearer("the-old-key"), "timeout": 60, "trust_env": False}
        response = pool.submit(httpx.post, url, **options)
        cancel, answer, submission = release.client(cluster, "meddle", asking.id)
    assert response.result().status_code == 503
    assert REFUSAL in cancel and "newer Stretto" in answer and REFUSAL in submission
    wait_for(lambda: REFUSAL in old.output, "the old worker to say why it waits")

    cluster.start("default", skills=SKILLS)
    assert asking.answer(7) and asking.result(60) == ["asked", 7]
    assert queued.result(60) == "paid" and cluster.calls(queued)[0].worker != old.pid
    assert cluster.client.get(large.id).state()["large"] == "x" * 66_000


def test_the_earlier_release_goes_on_in_another_database(release, new_cluster, redis_url, tmp_path):
    (folder := tmp_path / "other").mkdir()
    with closing(Cluster(f"{redis_url.removesuffix('/0')}/1", folder)) as other:
        release.spawn(other, *WORKER)
        upgraded = new_cluster()
        upgraded.start("default", skills=SKILLS)
        assert upgraded.redis.exists("stretto:format")
        release.client(other, "start_a_long_step")
        assert other.calls(other.client.get(key="long"))
