"""Large values, the copy to history, and retention."""

from contextlib import closing

import pytest

from stretto.engine.archive.history.store import History
from tests.support.steps import call, failure, many
from tests.support.waiting import wait_for

LARGE = "é" * 100_000
RELAYED = [call("work", value="${text}") | {"as": "text"}, call("nap", value="${[text]}")]


def test_a_large_value_is_stored_once_however_many_steps_pass_it_on(cluster):
    child = cluster.write("relayed", {"steps": call("work", value="${text}")})
    run = cluster.submit(
        [RELAYED[0], {"call": child, "with": {"text": "${text}"}}], {"text": LARGE}
    )
    assert run.result(60) == cluster.client.get(run.id).result() == LARGE
    assert cluster.redis.hlen(f"stretto:run:{run.id}:blobs") == 1
    assert len(str(cluster.redis.xrange(f"stretto:run:{run.id}:events"))) < 5000


def test_large_values_can_go_to_an_fsspec_store_and_outlast_their_run(new_cluster, tmp_path):
    blobs = tmp_path / "blobs"
    cluster = new_cluster(blob_url=f"file://{blobs}", retention=1)
    cluster.start("default")
    run = cluster.submit(RELAYED, {"text": LARGE})
    cluster.started(run)
    assert [len(list(folder.iterdir())) for folder in blobs.glob("[!.]*")] == [1]
    assert not cluster.redis.keys("*blobs")
    cluster.start("io")
    assert run.result(60) == [LARGE]
    wait_for(lambda: not cluster.redis.keys("stretto:run*"), "the run to expire")
    assert (run.result(60), run.state()) == ([LARGE], {"text": LARGE, "nap": [LARGE]})


def test_an_ended_run_leaves_redis_and_stays_readable(new_cluster):
    cluster = new_cluster(retention=1)
    cluster.start("default")
    good = cluster.submit(many(150, call("cent", value="${item}")), key="good", name="counting")
    bad = cluster.submit(call("work", fail_until=1))
    good.result(60), failure(bad)
    info, steps, state = good.info(), good.steps(), good.state()
    wait_for(lambda: not cluster.redis.keys("stretto:run*"), "the runs to expire")
    cluster.assert_no_leaks()
    assert cluster.client.get(key="good").result() == list(range(150))
    assert (good.info(), good.steps()) == (info, steps)
    assert (len(steps), info.usage.usd) == (151, 1.5)
    assert failure(bad).message == "attempt 1"
    assert [one.id for one in cluster.client.runs(workflow="counting")] == [good.id]
    assert good.state() == state


@pytest.mark.heavy
def test_a_shorter_retention_leaves_earlier_runs_their_definition(new_cluster):
    cluster = new_cluster(retention=3600)
    [first] = cluster.start("default")
    early = cluster.submit(call("work"))
    wait_for(lambda: cluster.redis.zscore("stretto:expiring", early.id), "the copy to history")
    first.kill()
    cluster.start("default", STRETTO_RETENTION="100ms")
    late = cluster.submit(call("work"))
    wait_for(lambda: not cluster.redis.exists(f"stretto:run:{late.id}"), "the run to expire")
    left = cluster.redis.ttl(f"stretto:run:{early.id}")
    lives = [cluster.redis.ttl(name) for name in cluster.redis.keys("stretto:program:*")]
    assert lives == [pytest.approx(left, abs=60)]


@pytest.mark.heavy
def test_a_run_stays_in_redis_until_the_right_database_has_it(new_cluster, tmp_path):
    cluster = new_cluster(retention=0.1)
    [first] = cluster.start("default")
    cluster.run(call("work"))
    wait_for(lambda: not cluster.redis.keys("stretto:run*"), "the run to expire")
    first.kill()

    elsewhere = f"sqlite:///{tmp_path}/other.db"
    [second] = cluster.start("default", STRETTO_HISTORY_URL=elsewhere)
    run = cluster.submit(call("work"))
    wait_for(lambda: "keeps its history in" in second.output, "the worker to complain")
    assert cluster.redis.ttl(f"stretto:run:{run.id}") == -1

    cluster.start("default")
    wait_for(lambda: not cluster.redis.exists(f"stretto:run:{run.id}"), "the run to expire")
    with closing(History(elsewhere)) as other, closing(History(cluster.settings.history)) as right:
        assert (len(other.runs()), len(right.runs())) == (0, 2)
