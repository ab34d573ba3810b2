"""Stopping a run, by a person, a failing branch or its time limit, and undoing its work."""

from uuid import uuid4

import pytest

import stretto
from tests.support.steps import call, failure, many, plan, until
from tests.support.waiting import wait_for


def undoable(name, skill="work", **arguments):
    return call(skill, value=name, **arguments) | {"as": name, "undo": call("undo", value=name)}


def undone(cluster, run):
    return [one.value for one in cluster.calls(run, "undo")]


def cancel(run):
    assert run.cancel()
    with pytest.raises(stretto.RunCancelled):
        run.result(60)
    assert run.status() == "cancelled"
    assert not run.cancel()


@pytest.mark.parametrize("skill", ["work", "threaded"])
def test_a_sync_skill_sees_the_cancel_and_no_new_step_starts(cluster, skill):
    run = cluster.submit(
        [call(skill, gate="never", heed=True), call("other")], fallback=call("other")
    )
    cluster.started(run)
    cancel(run)
    assert [one.skill for one in cluster.calls(run)] == [skill, f"{skill}.end"]
    assert cluster.calls(run)[-1].cancelled


@pytest.mark.parametrize("pool", ["default", "io"])
def test_an_async_skill_is_cancelled_and_undone(cluster, pool):
    run = cluster.submit(undoable("a", "nap", seconds=600) | {"pool": pool})
    cluster.started(run)
    cancel(run)
    assert [one.skill for one in cluster.calls(run)] == ["nap", "nap.cancelled", "undo"]


@pytest.mark.parametrize("pool", ["default", "io"])
def test_an_undo_does_not_overtake_an_inner_call_of_a_cancelled_skill(cluster, pool):
    relay = call("relay_async", name="work", args={"seconds": 0.7})
    run = cluster.submit(relay | {"undo": call("undo"), "pool": pool})
    cluster.started(run)
    cancel(run)
    assert [one.skill for one in cluster.calls(run)] == ["work", "work.end", "undo"]


def test_a_retry_does_not_overtake_an_inner_call_of_the_failed_attempt(cluster):
    gate = uuid4().hex
    run = cluster.submit(call("race_async", gate=gate) | {"retries": 1, "backoff": 0})
    cluster.started(run)
    cluster.open_gate(f"{gate}-fail")
    with pytest.raises(TimeoutError):
        run.result(0.5)
    cluster.open_gate(gate)
    run.result(60)
    assert [one.skill for one in cluster.calls(run)] == ["work", "work.end", "race_async.again"]


@pytest.mark.parametrize("skill", ["relay", "relay_async"])
def test_a_cancel_does_not_wait_for_an_inner_calls_next_attempt(cluster, skill):
    run = cluster.submit(call(skill, name="put_off", args={}) | {"timeout": 600})
    cluster.started(run, skill="put_off")
    cancel(run)


def test_a_question_does_not_wait_for_an_inner_calls_next_attempt(cluster):
    gate = uuid4().hex
    run = cluster.submit(call("ask_beside_async", gate=gate))
    cluster.started(run, skill="put_off")
    cluster.open_gate(gate)
    assert [one.text for one in wait_for(run.questions, "its question")] == ["Go on?"]
    cancel(run)


def test_a_cancel_during_the_last_step_still_cancels(cluster):
    gate = uuid4().hex
    run = cluster.submit({"steps": [undoable("a", gate=gate)], "undo": call("undo", value="all")})
    cluster.started(run)
    run.cancel()
    cluster.open_gate(gate)
    with pytest.raises(stretto.RunCancelled):
        run.result(60)
    assert undone(cluster, run) == ["all", "a"]


def test_a_run_that_no_worker_will_take_is_cancelled_at_once(cluster):
    run = cluster.submit(call("work") | {"pool": "unserved"})
    assert run.cancel()
    assert run.status() == "cancelled"
    cluster.redis.delete("stretto.unserved")


def test_sleeping_branches_are_cancelled_and_undone_last_first(cluster):
    body = [call("work") | {"undo": call("undo", value="${item}")}, {"sleep": "1h"}]
    run = cluster.submit([undoable("first"), many(12, body)])
    sleeps = (event for event in run.events() if event.data.get("kind") == "sleep")
    for _ in range(12):
        next(sleeps)
    cancel(run)
    assert undone(cluster, run) == [*range(11, -1, -1), "first"]


def test_a_cancel_reaches_a_child_in_a_loop(cluster):
    child = cluster.write("looping", {"steps": {"while": True, "max": 10**6, "do": call("work")}})
    run = cluster.submit([{"call": child}, call("other")])
    inner = cluster.client.get(next(e.data["child"] for e in run.events() if "child" in e.data))
    cluster.started(inner, 3)
    assert run.cancel()
    claimed = inner.info().usage.steps
    with pytest.raises(stretto.RunCancelled):
        run.result(60)
    assert inner.status() == "cancelled"
    assert len(cluster.calls(inner)) <= claimed
    assert not cluster.calls(run)


def test_a_cancel_reaches_a_dag_that_is_part_way(cluster):
    steps = [
        undoable("a") | {"id": "a"},
        undoable("b", "nap", seconds=600) | {"id": "b", "needs": ["a"]},
        call("other") | {"needs": ["b"]},
    ]
    run = cluster.submit({"dag": steps})
    cluster.started(run, skill="nap")
    cancel(run)
    assert (undone(cluster, run), cluster.calls(run, "other")) == (["b", "a"], [])


def test_a_cancel_does_not_interrupt_an_undo(cluster):
    gate = uuid4().hex
    slow = call("work") | {"undo": call("undo", gate=gate, heed=True)}
    run = cluster.submit(
        [undoable("a"), {"steps": [slow, {"fail": "x"}], "fallback": call("other")}]
    )
    cluster.started(run, skill="undo")
    run.cancel()
    cluster.open_gate(gate)
    with pytest.raises(stretto.RunCancelled):
        run.result(60)
    assert not cluster.calls(run, "undo.end")[0].cancelled
    assert (undone(cluster, run), cluster.calls(run, "other")) == ([None, "a"], [])


def test_a_failing_branch_cancels_its_siblings_and_the_fan_out_writes_nothing(cluster):
    gate = uuid4().hex
    branches = [
        [{"set": {"a": 1}}, call("nap", seconds=600)],
        call("work", gate=gate, fail_until=1),
        {"sleep": "1h"},
    ]
    run = cluster.submit({"parallel": branches, "fallback": {"set": {"why": "${error.type}"}}})
    cluster.started(run, 2)
    cluster.open_gate(gate)
    run.result(60)
    assert run.state() == {"why": "ConnectionError"}
    assert cluster.calls(run, "nap.cancelled")


def test_a_step_that_timed_out_is_undone_but_one_that_raised_is_not(cluster):
    timed_out = cluster.submit(undoable("a", seconds=600) | {"timeout": "300ms"})
    raised = cluster.submit(undoable("a", fail_until=1))
    assert (failure(timed_out).kind, failure(raised).kind) == ("timeout", "skill_error")
    assert (undone(cluster, timed_out), undone(cluster, raised)) == (["a"], [])


def test_an_undo_sees_the_state_after_its_step_and_is_free_of_limits(cluster):
    step = call("cent", value="${index}") | {"as": "value", "undo": call("cent", value="${value}")}
    run = cluster.submit({"while": True, "do": step}, limits={"usd": 0.02, "steps": 3})
    assert failure(run).kind == "quota"
    assert [one.value for one in cluster.calls(run)] == [0, 1, 1, 0]
    assert run.state() == {"value": 1}


def test_a_failed_undo_is_reported_and_stops_no_other(cluster):
    broken = call("work") | {"id": "broken", "undo": {"fail": "cannot"}}
    run = cluster.submit([undoable("a"), broken, {"fail": "the cause"}])
    assert failure(run).message == "the cause"
    assert undone(cluster, run) == ["a"]
    [report] = [step for step in run.steps() if step.status == "undo_failed"]
    assert (report.id, report.error["message"]) == ("broken", "cannot")


def test_planned_steps_are_undone_on_a_cancel(cluster):
    run = cluster.submit(plan([undoable("a"), {"sleep": "1h"}]))
    next(event for event in run.events() if event.data.get("kind") == "sleep")
    cancel(run)
    assert undone(cluster, run) == ["a"]


@pytest.mark.parametrize(
    "slow",
    [
        {"sleep": "1h"},
        call("work", seconds=600),
        call("threaded", seconds=600),
        many(3, call("nap", seconds=600), tolerate=3),
        {"while": True, "max": 10**9, "do": []},
    ],
)
def test_only_the_workflows_fallback_catches_a_spent_time_limit(cluster, slow):
    fallback = [{"sleep": "50ms"}, call("work", value="${error.kind}")]
    run = cluster.submit(
        slow | {"fallback": call("other")}, limits={"time": 0.5}, fallback=fallback
    )
    assert run.result(60) == "timeout"
    assert not cluster.calls(run, "other")


def test_a_parents_time_limit_passes_its_childs_fallback(cluster):
    child = cluster.write("slow", {"steps": call("work", seconds=600), "fallback": []})
    run = cluster.submit({"call": child, "fallback": []}, limits={"time": 0.5})
    assert failure(run).kind == "timeout"


def test_a_retry_that_is_waiting_can_be_cancelled(cluster):
    run = cluster.submit(call("work", fail_until=1) | {"retries": 1, "backoff": "1m"})
    until(run, "retrying")
    assert [(one.kind, one.name) for one in run.info().waiting_for] == [("timer", "retry")]
    cancel(run)
