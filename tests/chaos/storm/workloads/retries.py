"""Steps and runs that go again, also after they have left Redis, repeat only what they should."""

import time
from pathlib import Path

from stretto import CannotRewind, Context, flow, skill, workflow
from tests.chaos.storm.workloads.stamps import AMPLE, assert_follows, stamp, stamping, starts
from tests.support.calls import record

RETRIES = 2


@skill(retries=RETRIES, backoff="20ms")
def stumble(ctx: Context, times: int):
    record(ctx, "stumble")
    if ctx.attempt <= times:
        raise ConnectionError
    return "up"


@skill(once=True)
def launch(ctx: Context):
    record(ctx, "launch")
    time.sleep(0.05)  # Long enough for a fault to hit it now and then.
    return "launched"


@skill
def broken(ctx: Context, after: str):
    record(ctx, "broken", after=after)
    if not Path(f"mended-{ctx.run_id}").exists():
        raise ConnectionError


@workflow(limits=AMPLE)
async def break_down():
    kept = await stamp.options(id="kept").step("kept")
    undone = await stamp.step("undone", kept)
    flow.undo(stamp, "undo", undone)
    await broken.step(undone)
    return [kept, undone]


_BREAKING_DOWN = {
    "steps": [
        stamping("kept"),
        stamping("undone", "${kept}", undo=[stamping("undo", "${undone}")]),
        {"skill": "broken", "with": {"after": "${undone}"}},
    ],
    "output": ["${kept}", "${undone}"],
    "limits": AMPLE,
}


def retry_a_step(user):
    times = user.random.choice([1, RETRIES, 1000])
    run = user.submit({"steps": {"skill": "stumble", "with": {"times": times}}})
    assert (outcome := user.outcome(run)) == ("up" if times <= RETRIES else "skill_error"), outcome
    calls = user.cluster.calls(run)
    assert len({call.key for call in calls}) == 1, calls
    assert len({call.attempt for call in calls}) == len(calls), calls
    if times > RETRIES:  # A lost worker uses up no retry.
        statuses = [step.status for step in user.insist(run.steps)]
        assert RETRIES < len(calls) <= 1 + RETRIES + statuses.count("lost"), (calls, statuses)


def start_once(user):
    run = user.submit({"steps": {"skill": "launch"}})
    ending = user.outcome(run), len(user.cluster.calls(run))
    assert ending in [("launched", 1), ("worker_lost", 1), ("worker_lost", 0)], ending


def retry_a_run(user):
    _retry(user, _fail(user))


def retry_from_history(user):
    _retry(user, _archive(user, _fail(user)))


def fork_from_history(user):
    run = _archive(user, _fail(user))
    [kept] = {call.after for call in starts(user, run, "undone")}
    fork = user.adopt(user.insist(run.fork, "kept"), AMPLE)
    assert (outcome := user.outcome(fork)) == "skill_error", outcome
    assert not starts(user, fork, "kept")
    assert {call.after for call in starts(user, fork, "undone")} == {kept}
    assert user.outcome(run) == "skill_error"


def _fail(user):
    run = user.submit(user.random.choice([break_down, _BREAKING_DOWN]), budget=AMPLE)
    assert (outcome := user.outcome(run)) == "skill_error", outcome
    return run


def _archive(user, run):
    """It reads the same from history as it did from Redis."""

    def read():
        return run.info(), run.state(), run.steps(), list(run.events(follow=False))

    def has_left():
        return not user.client.services.ledger.runs.is_in_redis(run.id)

    before = user.insist(read)
    user.wait_until(has_left, "the run to leave Redis")
    assert (after := user.insist(read)) == before, (before, after)
    return run


def _retry(user, run):
    """The first step's result is reused, and the step that was undone runs again."""
    [reversed_] = {call.after for call in starts(user, run, "undo")}
    (user.cluster.folder / f"mended-{run.id}").touch()
    outages = user.outages
    try:
        user.insist(run.retry)
    except CannotRewind:
        assert user.outages > outages  # Only because an earlier try has started it.
    kept, undone = user.result(run)
    assert undone != reversed_
    assert_follows(user, run, kept, "")
    assert_follows(user, run, undone, kept)
    assert {call.after for call in user.cluster.calls(run, "broken")} == {reversed_, undone}
