"""What history, the state and the audit keep of a workflow function's run."""

from contextlib import closing
from uuid import uuid4

import pytest

from stretto.engine.archive.history.store import History
from stretto.engine.client.views import step_info
from stretto.engine.ledger.records import parse
from stretto.ops.audit.report import report
from tests.support import functions
from tests.support.archiving import leave_redis
from tests.support.steps import failure
from tests.support.waiting import wait_for


@pytest.fixture
def history(fleet):
    with closing(History(fleet.settings.history)) as history:
        yield history


def copied(history, run):
    ended = wait_for(lambda: run.info().ended_at, "its end", 60).timestamp()
    wait_for(lambda: (history.run(run.id) or {}).get("ended_at") == pytest.approx(ended, abs=1e-4))


def chain(history, run):
    copied(history, run)
    return next(parse(one.chain) for one in history.audited() if one.id == run.id)


def assert_history_has_its_steps(fleet, history, run):
    copied(history, run)
    live = run.steps()
    leave_redis(fleet, run)
    assert run.steps() == live
    stored = list(map(step_info, history.steps(run.id)))
    assert stored[-len(live) :] == live
    return stored


def test_steps_in_tasks_are_one_link_however_they_fall_in_time(fleet, history):
    run = fleet.client.submit(functions.staged, {"count": 12}, tenant=(tenant := uuid4().hex))
    assert chain(history, run) == ["do", ["reserve", "tidy"], ["do"], "plan", "do", "tidy"]
    found = report(history, tenant=tenant)
    assert (found.calls, found.tokens, found.usd) == (40, 7, 0.25)
    assert [one.fan_outs for one in found.chains] == [[1, 2]]
    assert "depth" not in next(history.audited(tenant=tenant)).facts  # `plan` is only its name.


def test_a_fan_out_that_fails_is_named_by_its_cause_until_a_retry_ends_it(fleet, history):
    run = fleet.client.submit(functions.brittle, {"unless": (gate := uuid4().hex)})
    failure(run)
    assert chain(history, run) == ["reserve", ["do"]]
    fleet.open_gate(gate)
    run.retry().result(60)
    assert chain(history, run) == ["reserve", ["do", "tidy"], "tidy"]
    assert_history_has_its_steps(fleet, history, run)


def test_a_cancelled_fan_out_has_no_link_and_its_clean_up_has(fleet, history):
    run = fleet.client.submit(functions.stubborn, {"together": True})
    fleet.started(run, skill="nap")
    run.cancel()
    assert chain(history, run) == ["reserve", "tidy", ["tidy"]]


def test_a_fork_counts_only_its_own_calls(fleet, history):
    run = fleet.client.submit(functions.stamped)
    run.signal("end")
    run.result(60)
    fork = run.fork("one")
    fork.signal("end")
    assert chain(history, fork) == ["do"]
    steps = assert_history_has_its_steps(fleet, history, fork)
    assert [(one.id, one.status) for one in steps if one.id] == [
        ("one", "reused"),
        ("two", "succeeded"),
    ]


def test_a_trimmed_journal_has_the_state_and_adds_to_what_history_has(fleet, history):
    run = fleet.client.submit(functions.tally)
    for amount in (1, 2, 3):
        run.signal("amount", amount)
    wait_for(lambda: any(e.data.get("restarts") == 3 for e in run.events(follow=False)))
    last = [one.path for one in run.steps() if one.skill][-1]
    assert run.state(last) == run.state() == {"total": 0, "first": 1}
    run.cancel()
    copied(history, run)

    run.retry()
    for amount in (4, 5, 0):
        run.signal("amount", amount)
    assert run.result(60) == 15
    assert chain(history, run) == ["do"]
    steps = assert_history_has_its_steps(fleet, history, run)
    assert [one.detail["restarts"] for one in steps if one.skill] == [2, 4]
