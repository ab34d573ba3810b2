"""Deployed workflows, schedules, later starts, priorities and concurrency keys."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import stretto
from tests.support.steps import asked, call, until
from tests.support.waiting import wait_for

ASK = {"ask": "?"}


def versioned(name, word):
    return {"name": name, "steps": [ASK, {"set": {"word": word}}], "output": "${word}"}


def finish(run):
    asked(run)
    run.answer(None)
    return run.result(60)


def test_a_run_keeps_the_version_that_it_began_with(cluster):
    client = cluster.client
    assert [client.deploy(versioned("greet", "one")).version for _ in range(2)] == [1, 1]
    client.deploy({"name": "outer", "steps": {"call": "greet"}})
    first, outer = client.submit("greet", key="versioned"), client.submit("outer")
    assert client.deploy(versioned("greet", "two")).version == 2
    assert client.submit("greet", key="versioned").id == first.id
    runs = [first, outer, *map(client.submit, ("greet", "outer", "greet@1"))]
    assert [finish(run) for run in runs] == ["one", "one", "two", "two", "one"]
    assert [run.info().version for run in runs] == [1, 1, 2, 1, 1]
    for name, message in (("greet@9", "versions are 1 to 2"), ("gret", "Did you mean 'greet'")):
        with pytest.raises(stretto.InvalidWorkflow, match=message):
            client.submit(name)
    assert [client.undeploy("greet"), client.undeploy("greet")] == [True, False]
    with pytest.raises(stretto.InvalidWorkflow, match="Cannot find the workflow 'greet'"):
        client.submit("outer")
    assert client.deploy(versioned("greet", "three")).version == 3


def test_a_deployment_holds_the_files_that_it_calls(cluster):
    cluster.write("part", {"steps": call("work", value="from the file")})
    cluster.client.deploy(cluster.write("whole", {"steps": {"call": "part"}}))
    (cluster.folder / "part.json").unlink()
    assert cluster.client.submit("whole").result(60) == "from the file"
    with pytest.raises(stretto.InvalidWorkflow, match="needs a `name`"):
        cluster.client.deploy({"steps": []})


def test_a_run_starts_at_its_time_and_its_time_limit_counts_from_then(cluster):
    at = datetime.now(UTC) + timedelta(seconds=1)
    moments = (at, at.isoformat(), at.timestamp(), "1s")
    for run in [cluster.submit(call("work"), at=one, limits={"time": 600}) for one in moments]:
        run.result(60)
        assert run.info().started_at >= at - timedelta(milliseconds=1)
    later = cluster.submit(call("work"), at="7d", limits={"time": "1ms"})
    assert cluster.run(call("work"), at=at - timedelta(days=1)) is None
    assert (later.status(), later.info().waiting_for[0].name) == ("queued", "start")
    assert later.cancel() and later.status() == "cancelled"


@pytest.mark.parametrize(
    "bad",
    [
        {"at": "soon"},
        {"at": 1.8e12},
        {"at": datetime(2030, 1, 1)},
        {"priority": 11},
        {"priority": "high"},
    ],
)
def test_a_bad_start_or_priority_is_refused(cluster, bad):
    with pytest.raises(stretto.InvalidInput):
        cluster.submit([], **bad)


@pytest.mark.parametrize("time_slice", [0, 60])
def test_higher_priorities_go_first_and_cause_no_repairs(new_cluster, time_slice):
    cluster = new_cluster(time_slice=time_slice)
    cluster.start("default", slots=1)
    blocker = cluster.submit(call("work", gate="queue"))
    cluster.started(blocker)
    steps = [call("work"), call("other")]
    runs = [cluster.submit(steps, priority=priority) for priority in (0, 0, 3, 10, 3)]
    cluster.open_gate("queue")
    for run in runs:
        run.result(60)
    ends = sorted(range(5), key=lambda n: cluster.calls(runs[n], "other")[0].time)
    assert ends == [3, 2, 4, 0, 1]
    assert not any(run.info().repairs for run in runs)


def keyed(cluster, user, steps=ASK, **rule):
    tenant = rule.pop("tenant", "default")
    return cluster.submit(
        steps, {"user": user}, concurrency={"key": "${user}", **rule}, tenant=tenant
    )


def test_runs_that_share_a_key_start_in_order(cluster):
    runs = [keyed(cluster, "ada", max=2) for _ in range(5)]
    for other in (keyed(cluster, "bob"), keyed(cluster, "ada", tenant="other")):
        finish(other)
    asked(runs[1])
    assert [run.status() for run in runs[2:]] == ["queued"] * 3
    assert runs[2].info().waiting_for[0].name == "concurrency:ada"
    runs[2].cancel()
    finish(runs[1])
    asked(runs[3])
    assert runs[4].status() == "queued"
    runs[0].cancel()
    finish(runs[4])
    finish(runs[3])


def test_a_new_run_can_replace_the_oldest_once_that_is_undone(cluster):
    steps = [call("work") | {"undo": call("undo", gate="replaced")}, ASK]
    oldest = keyed(cluster, "cy", steps, full="replace")
    asked(oldest)
    middle, newest = (keyed(cluster, "cy", full="replace") for _ in range(2))
    cluster.started(oldest, 1, "undo")
    assert (middle.status(), newest.status()) == ("cancelled", "queued")
    cluster.open_gate("replaced")
    finish(newest)
    assert oldest.status() == "cancelled"


def scheduled(cluster, overlap):
    """It falls due only when the test says so."""
    schedule = {"cron": "0 0 1 1 *", "timezone": "Asia/Seoul", "overlap": overlap}
    name = f"yearly-{overlap}"
    info = cluster.client.deploy({"name": name, "steps": ASK, "schedule": schedule}, tenant="cron")
    assert (info.next_run.month, info.next_run.day, info.next_run.hour) == (12, 31, 15)

    def miss_many():
        cluster.redis.delete(f"stretto:started:{name}")  # As if a year had passed.
        cluster.redis.zadd("stretto:schedules", {name: 1})

    def is_due():
        return cluster.redis.zscore("stretto:schedules", name) == 1

    def runs():
        return [cluster.client.get(one.id) for one in cluster.client.runs(workflow=name)[::-1]]

    return miss_many, is_due, runs


@pytest.mark.parametrize("overlap", ["skip", "allow", "wait", "replace"])
def test_a_missed_schedule_fires_once_however_many_workers_see_it(cluster, overlap):
    miss_many, is_due, runs = scheduled(cluster, overlap)
    miss_many()
    wait_for(lambda: not is_due(), "the first firing")
    [first] = runs()
    assert first.info().tenant == "cron"
    year = datetime.now(ZoneInfo("Asia/Seoul")).year
    assert first.scheduled_at == f"{year}-01-01T00:00:00+09:00"  # The last that it missed.
    until(first, "waiting")
    miss_many()
    if overlap == "wait":
        cluster.run({"sleep": 1})
        assert is_due() and len(runs()) == 1
        finish(first)
    wait_for(lambda: not is_due(), "the second firing")
    assert len(runs()) == (1 if overlap == "skip" else 2)
    ended = {"wait": "succeeded", "replace": "cancelled"}
    assert first.status() == ended.get(overlap, "waiting")
    for run in runs():
        run.cancel()
    cluster.client.undeploy(f"yearly-{overlap}")


def test_a_schedule_fires_by_the_clock_until_it_is_undeployed(cluster):
    flow = {"name": "ticking", "steps": [], "schedule": {"cron": "* * * * * *"}}
    cluster.client.deploy(flow)
    wait_for(lambda: len(cluster.client.runs(workflow="ticking")) >= 3, "three firings")
    cluster.client.undeploy("ticking")
    seconds = [
        one.created_at.replace(microsecond=0) for one in cluster.client.runs(workflow="ticking")
    ]
    assert len(set(seconds)) == len(seconds)
    assert cluster.redis.zscore("stretto:schedules", "ticking") is None


def test_a_fork_waits_for_its_turn_and_replaces_no_run(cluster):
    run = keyed(cluster, "di", [call("work"), ASK], full="replace")
    asked(run)
    fork = run.fork("0")
    assert fork.status() == "queued"
    finish(run)
    finish(fork)
