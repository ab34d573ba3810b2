"""Pausing, triggering and backfilling schedules. Those that take `cluster` also run over HTTP."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest

import stretto
from tests.support.archiving import leave_redis
from tests.support.steps import asked
from tests.support.waiting import wait_for

SAYS = {"set": {"time": "${run.scheduled_at}"}}


@pytest.fixture
def deploy(cluster):
    """Gives a paused schedule, whose runs give their time."""
    names = []

    def make(cron="30 2 * * *", steps=(), *, name=None, more=None, **schedule):
        names.append(name := name or f"nightly/{uuid4().hex}")
        flow = {"name": name, "steps": [*steps, SAYS], "output": "${time}", **(more or {})}
        schedule = {"cron": cron, "timezone": "Europe/Paris", **schedule}
        cluster.client.deploy(flow | {"schedule": schedule})
        cluster.client.schedule(name).pause()
        return cluster.client.schedule(name)

    yield make
    for name in names:
        cluster.client.undeploy(name)


def results(cluster, backfill):
    return [cluster.client.get(id).result(60) for id in backfill.runs]


def test_a_pause_outlasts_a_deployment_and_ends_at_the_next_time(cluster, deploy):
    schedule, client = deploy("0 0 1 1 *"), cluster.client
    flow = {"name": schedule.name, "steps": [], "schedule": {"cron": "0 0 2 1 *"}}
    assert client.deploy(flow).next_run is None
    [listed] = (one for one in client.schedules() if one.name == schedule.name)
    assert listed.paused_at == schedule.pause().paused_at is not None
    assert listed.next_runs == []

    resumed = schedule.resume()
    assert resumed.paused_at is None and resumed.next_runs[0] > datetime.now(UTC)
    assert [f"{one:%m-%d %H:%M %z}" for one in resumed.next_runs] == ["01-02 00:00 +0000"] * 5
    assert len(set(resumed.next_runs)) == 5
    schedule.pause()
    client.undeploy(schedule.name)
    with pytest.raises(stretto.InvalidWorkflow, match="no schedule"):
        schedule.resume()
    assert client.deploy(flow).next_run == resumed.next_runs[0]


def test_a_trigger_starts_one_run_for_now_and_its_children_know_the_time(cluster, deploy):
    cluster.client.deploy({"name": (child := uuid4().hex), "steps": SAYS, "output": "${time}"})
    schedule, key = deploy(steps=[{"call": child, "as": "inner"}]), uuid4().hex
    run = schedule.trigger(key)
    assert run.result(60) == run.scheduled_at == run.state()["inner"]
    time = datetime.fromisoformat(run.scheduled_at)
    assert abs(time - run.info().created_at) < timedelta(seconds=30)
    assert time.utcoffset() == time.astimezone(ZoneInfo("Europe/Paris")).utcoffset()
    assert schedule.trigger(key).id == run.id
    assert schedule.info().last_runs == [stretto.ScheduledRun(run.id, time, "trigger", "succeeded")]
    plain = cluster.client.submit(schedule.name)
    assert plain.result(60) is plain.scheduled_at is None


def test_a_backfill_follows_the_zone_and_starts_no_time_twice(cluster, deploy):
    schedule = deploy()
    assert schedule.backfill("2024-03-30", "2024-04-02", dry_run=True).runs == []
    first = schedule.backfill(date(2024, 3, 31), "2024-04-01T02:30")
    assert results(cluster, first) == ["2024-03-31T03:00:00+02:00"]  # The clocks skip 02:30.
    rest = schedule.backfill("2024-03-30T01:30Z", "2024-04-02")
    assert results(cluster, rest) == ["2024-03-30T02:30:00+01:00", "2024-04-01T02:30:00+02:00"]
    assert [one.isoformat() for one in rest.times] == results(cluster, rest) and rest.skipped == 1
    assert schedule.backfill("2024-03-30", "2024-04-02") == stretto.Backfill([], [], 3)
    assert len(schedule.backfill(timedelta(days=3), "2999-01-01", dry_run=True).times) in (2, 3, 4)


def test_an_hour_that_the_clocks_repeat_is_backfilled_whole(cluster, deploy):
    schedule = deploy("0 * * * *")
    done = schedule.backfill("2024-10-27T02:00+02:00", "2024-10-27T03:00")
    assert results(cluster, done) == ["2024-10-27T02:00:00+02:00", "2024-10-27T02:00:00+01:00"]


@pytest.mark.parametrize(
    ("cron", "since", "until", "cause"),
    [
        ("@daily", "last week", None, "Expected a time"),
        ("@daily", "2024-02-01", "2024-01-01", "before it ends"),
        ("@daily", "2999-01-01", None, "in the past"),
        ("@every 1m", "2024-01-01", None, "first go until 2024-01-07T22:40:00"),
        ("@after 1d", "7d", None, "no fixed times"),
    ],
)
def test_a_bad_period_starts_nothing(cluster, deploy, cron, since, until, cause):
    schedule = deploy(cron)
    with pytest.raises(stretto.InvalidInput, match=cause):
        schedule.backfill(since, until)
    assert schedule.info().last_runs == []


@pytest.mark.parametrize(
    ("options", "at_once"),
    [
        ({}, 1),
        ({"overlap": "replace"}, 1),
        ({"overlap": "allow"}, 3),
        ({"more": {"concurrency": {"max": 2, "full": "replace"}}}, 2),
    ],
)
def test_backfilled_runs_overlap_only_if_they_may(cluster, deploy, options, at_once):
    done = deploy(steps=[{"ask": "?"}], **options).backfill("2024-01-01", "2024-01-04")
    runs = [*map(cluster.client.get, done.runs)]
    for run in runs[:at_once]:
        asked(run)
    assert [run.status() for run in runs[at_once:]] == ["queued"] * (3 - at_once)
    for run in runs:
        asked(run)
        run.answer(None)
        assert run.result(60) == run.scheduled_at


def test_the_async_client_does_the_same(cluster, deploy):
    async def use(name):
        async with stretto.AsyncClient(cluster.url) as client:
            schedule = client.schedule(name)
            assert name in [one.name for one in await client.schedules()]
            assert (await schedule.resume()).next_runs and (await schedule.pause()).paused_at
            assert len((await schedule.backfill("2024-01-01", "2024-01-03")).runs) == 2
            run = await schedule.trigger()
            assert await run.result(60) == await run.scheduled_at
            assert (await schedule.info()).last_runs[0].id == run.id

    asyncio.run(use(deploy("0 0 1,2 1 *").name))


def idle(cluster, cron):
    """With no worker, so its runs stay queued."""
    cluster.client.deploy({"name": "etl", "steps": SAYS, "schedule": {"cron": cron}})
    return cluster.client.schedule("etl")


def test_the_record_of_started_times_is_exact_across_changes_of_schedule(new_cluster):
    cluster, chance, started = new_cluster(), random.Random(1), set()
    for _ in range(25):
        step, start = chance.choice([1, 2, 3, 5]), chance.randrange(90)
        hours = range(start, start + chance.randint(1, 15))
        period = (datetime.fromtimestamp(3600 * one, UTC) for one in (hours.start, hours.stop))
        done = idle(cluster, f"@every {step}h").backfill(*period)
        expected = {hour for hour in hours if hour % step == 0} - started
        assert [time.timestamp() / 3600 for time in done.times] == sorted(expected)
        started |= expected


@pytest.mark.heavy
def test_backfills_that_race_or_are_interrupted_start_each_time_once(new_cluster):
    cluster, seen = new_cluster(), []
    schedule, period = idle(cluster, "@hourly"), ("2024-01-01", "2024-01-21")

    def interrupt(*progress):
        seen.append(progress)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        schedule.backfill(*period, progress=interrupt)
    assert seen == [(100, 480)]
    with ThreadPoolExecutor(3) as pool:
        done = list(pool.map(lambda _: schedule.backfill(*period), range(3)))
    assert sum(len(one.runs) for one in done) == 380
    assert {len(one.runs) + one.skipped for one in done} == {480}
    times = [cluster.client.get(one.id).scheduled_at for one in cluster.client.runs(limit=1000)]
    assert len(times) == len(set(times)) == 480


def test_times_whose_runs_are_not_on_record_are_refused(new_cluster):
    schedule = idle(cluster := new_cluster(), "@daily")
    cluster.redis.hset("stretto:workflow:etl", "last", uuid4().hex)  # As the first release left it.
    with pytest.raises(stretto.InvalidInput, match="no record of which times before"):
        schedule.backfill("7d")
    assert cluster.client.runs() == []


def test_the_record_is_bounded_and_what_it_forgets_is_not_started_again(new_cluster):
    schedule, day = idle(cluster := new_cluster(), "@daily"), 86_400_000
    series = {f"{n * day} {n * day + 1} 1": n * day for n in range(1, 10_001)}
    cluster.redis.zadd("stretto:started:etl", series)
    assert len(schedule.backfill("2024-01-01", "2024-01-04").runs) == 3
    assert cluster.redis.zcard("stretto:started:etl") == 10_000
    with pytest.raises(stretto.InvalidInput, match="no record"):
        schedule.backfill("1970-01-02", "1970-01-03")


@pytest.mark.heavy
def test_a_schedule_and_its_backfills_share_its_times(new_cluster):
    cluster = new_cluster()
    client, began = cluster.client, datetime.now(UTC)
    every = {"cron": "* * * * * *", "overlap": "allow"}
    client.deploy({"name": "etl", "steps": SAYS, "output": "${time}", "schedule": every})
    schedule = client.schedule("etl")
    cluster.start("default")
    # Backfills race with each firing, and fill what the worker missed as it started.
    while len(client.runs(limit=1000)) < 8:
        schedule.backfill(began)
    wait_for(lambda: schedule.info().last_runs[0].cause == "schedule", "a firing")
    schedule.pause()
    schedule.backfill(began, ended := datetime.now(UTC))
    runs = [client.get(one.id) for one in client.runs(limit=1000)]
    leave_redis(cluster, *runs)
    assert [run.result(60) for run in runs] == [run.scheduled_at for run in runs]
    seconds = sorted(datetime.fromisoformat(run.scheduled_at).timestamp() for run in runs)
    assert seconds == list(range(int(began.timestamp()) + 1, int(ended.timestamp()) + 1))
    assert schedule.backfill(began, ended).runs == []
    assert {one.status for one in schedule.info().last_runs} == {"succeeded"}
