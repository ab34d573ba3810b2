"""Each guard, across two real workers."""

import time
from uuid import uuid4

import pytest

from stretto import Context
from stretto.engine.client.operator import OperatorClient
from stretto.engine.runtime.inline import InlineWorker
from stretto.engine.settings import Settings
from stretto.skills.registry import Registry
from stretto.skills.skill import Skill
from tests.support.steps import call, failure, many, plan, until
from tests.support.waiting import wait_for


def open_once_both_workers_wait(cluster, runs, gate):
    """On a busy machine, one could otherwise make all the calls before the other has a turn."""

    def workers():
        return {one.worker for run in runs for one in cluster.calls(run)}

    wait_for(lambda: len(workers()) == 2, "a call on each worker")
    cluster.open_gate(gate)


def most_at_once(cluster, runs, skill):
    marks = [one for run in runs for one in cluster.calls(run) if one.skill.startswith(skill)]
    running, most = 0, 0
    for mark in sorted(marks, key=lambda one: one.time):
        running += -1 if mark.skill.endswith(".end") else 1
        most = max(most, running)
    return most


def assert_paced(runs, most, period):
    """A call is admitted before it starts and after it is claimed, so this holds under any load."""
    steps = [step for run in runs for step in run.steps() if step.skill]
    spans = [(step.started_at.timestamp(), step.ended_at.timestamp()) for step in steps]
    for begin, _ in spans:
        inside = [span for span in spans if span[0] >= begin and span[1] < begin + period - 0.002]
        assert len(inside) <= most
    assert any(event.data.get("status") == "waiting" for run in runs for event in run.events())


def test_audit_records_cost_decisions_and_inner_calls(cluster):
    inner = call("relay", name="cached", args={"value": uuid4().hex, "usd": 0.25, "tokens": 7})
    run = cluster.submit([inner, inner | {"pool": "io"}])
    run.result(60)
    first, second = run.steps()
    assert (first.skill, first.status, first.usd, first.tokens) == ("relay", "succeeded", 0.25, 7)
    assert first.detail["calls"][0]["guards"] == {"cache": "miss"}
    assert second.detail["calls"][0]["guards"] == {"cache": "hit"}
    assert (second.usd, run.info().usage.usd) == (0, 0.25)


@pytest.mark.parametrize("step", [call("secret"), call("relay", name="secret", args={})])
def test_permission_needs_a_grant(cluster, step):
    refused = cluster.submit(step | {"retries": 3})
    assert failure(refused).kind == "permission"
    assert not cluster.calls(refused)
    granted = cluster.submit(step, permissions=["admin"])
    granted.result(60)
    assert len(cluster.calls(granted, "secret")) == 1


def test_permission_reaches_a_child_run(cluster):
    child = cluster.write("needs-admin", {"steps": call("secret", value=1)})
    assert cluster.run({"call": child}, permissions=["admin"]) == 1
    assert failure(cluster.submit({"call": child})).kind == "permission"


def test_only_allowed_compositions_run_even_across_a_join(cluster):
    steps = [
        call("work"),
        {"parallel": [call("threaded"), call("nap")]},
        {"set": {}},
        call("other"),
    ]
    pairs = [["work", "threaded"], ["work", "nap"], ["threaded", "other"]]
    run = cluster.submit(steps, allowed_compositions=pairs)
    assert "'other' may not follow 'nap'" in failure(run).message
    assert not cluster.calls(run, "other")
    cluster.run(steps, allowed_compositions=[*pairs, ["nap", "other"]])


def test_a_planner_that_never_finishes_is_stopped(cluster):
    run = cluster.submit(plan([{"fail": "not yet"}]))
    assert failure(run).kind == "recursion"
    assert len(cluster.calls(run, "scripted_planner")) == 5


def test_a_planner_that_repeats_one_step_is_stopped_after_four_calls(cluster):
    run = cluster.submit(plan([call("threaded")], replan=True))
    assert failure(run).kind == "recursion"
    assert len(cluster.calls(run, "threaded")) == 4


def test_a_cycle_of_calls_is_stopped_but_changing_arguments_are_not(cluster):
    run = cluster.submit(plan([call("work"), call("threaded")] * 5))
    assert "`repeats`" in failure(run).message
    assert [len(cluster.calls(run, skill)) for skill in ("work", "threaded")] == [4, 4]
    assert cluster.run(plan([call("work", value=n) for n in range(9)])) == 8


def test_a_plan_may_make_so_many_calls_and_a_retry_is_not_another(cluster):
    steps = [call("work", value=n, fail_until=1) | {"retries": 1, "backoff": 0} for n in range(3)]
    assert cluster.run(plan(steps), limits={"calls": 3}) == 2
    assert "`calls`" in failure(cluster.submit(plan(steps), limits={"calls": 2})).message


def test_depth_bounds_calls_inside_skills_and_child_runs(cluster):
    def nested(depth):
        inner = {"name": "work", "args": {"value": "deep"}}
        for _ in range(depth - 1):
            inner = {"name": "relay", "args": inner}
        return call("relay", **inner)

    assert cluster.run(nested(5)) == "deep"
    assert failure(cluster.submit(nested(6))).kind == "recursion"
    endless = cluster.write("endless", {"steps": [call("work"), {"call": "endless"}]})
    run = cluster.client.submit(endless)
    assert failure(run).kind == "recursion"
    assert run.info().usage.steps == 2 * 6


def test_the_cache_is_shared_by_workers_but_not_by_tenants_or_arguments(cluster):
    value = uuid4().hex
    step = call("cached", value=value)
    runs = [
        cluster.submit([step, step | {"pool": "io"}, call("cached", value=[value])]),
        cluster.submit(step, tenant="another"),
    ]
    assert [run.result(60) for run in runs] == [[value], value]
    assert [len(cluster.calls(run)) for run in runs] == [2, 1]


def test_a_cached_result_gets_no_one_past_a_permission():
    def report(ctx: Context):
        return ctx.call("salaries")

    salaries = Skill(lambda: 100, {"name": "salaries", "requires": ["payroll"]})
    skills = {"report": Skill(report, {"cache": "1h"}), "salaries": salaries}
    worker = InlineWorker(Settings(), Registry(skills))
    with OperatorClient.on(worker.services) as client:
        allowed = client.submit({"steps": call("report")}, permissions=["payroll"])
        worker.work()
        other = client.submit({"steps": call("report")})
        worker.work()
        assert (allowed.result(0), failure(other).kind) == (100, "permission")


def test_a_cached_result_expires_and_a_failure_is_not_cached(cluster):
    step = call("briefly_cached", value=uuid4().hex, fail_until=1) | {"retries": 1, "backoff": 0}
    run = cluster.submit([step, {"sleep": "250ms"}, step])
    run.result(60)
    assert len(cluster.calls(run)) == 4


def test_a_thousand_parallel_calls_start_only_what_the_budget_fits(cluster):
    gate = uuid4().hex
    run = cluster.submit(many(1000, call("cent", seconds=0.05, gate=gate)), limits={"usd": 0.50})
    open_once_both_workers_wait(cluster, [run], gate)
    assert failure(run).kind == "quota"
    assert len(cluster.calls(run, "cent")) == 50
    assert run.info().usage.usd == 0.50


def test_a_call_that_only_reservations_block_waits_for_them(cluster):
    run = cluster.submit(many(20, call("cent", usd=0.0005, seconds=0.03)), limits={"usd": 0.02})
    assert len(run.result(60)) == 20
    assert most_at_once(cluster, [run], "cent") <= 2
    assert run.info().usage.usd == 0.01


def test_a_limit_of_n_admits_n(cluster):
    steps = [call("wordy"), call("wordy"), call("work", value="free")]
    assert cluster.run(steps, limits={"tokens": 200, "steps": 3}) == "free"
    assert failure(cluster.submit(steps, limits={"tokens": 199})).step == "1"
    assert failure(cluster.submit(steps, limits={"steps": 2})).step == "2"


def test_a_charge_without_an_estimate_stops_the_next_call(cluster):
    run = cluster.submit([call("work", usd=2), call("threaded")], limits={"usd": 1})
    assert "$2 of $1 is spent" in failure(run).message


def test_an_inner_call_draws_on_its_callers_reservation_instead_of_waiting(cluster):
    gate = uuid4().hex
    step = call("costly_relay", name="cent", args={}, gate=gate)
    run = cluster.submit(many(2, step), limits={"usd": 0.025})
    cluster.started(run, 2, "costly_relay")
    cluster.open_gate(gate)
    run.result(60)
    assert run.info().usage.usd == pytest.approx(sum(step.usd for step in run.steps())) == 0.025


def test_a_charge_after_a_timeout_counts_and_the_skill_can_call_no_other(cluster):
    gate = uuid4().hex
    step = call("late_spender", gate=gate) | {"timeout": "200ms", "fallback": {"sleep": "1h"}}
    run = cluster.submit(step)
    until(run, "failed")
    assert run.info().usage.usd == 0.01
    cluster.open_gate(gate)
    assert cluster.started(run, skill="late_spender.end")[0].refusal == "timeout"
    assert (run.info().usage.usd, cluster.calls(run, "work")) == (5, [])
    run.cancel()


def test_a_tenants_quota_spans_runs_and_workers(cluster):
    gate = uuid4().hex
    runs = [cluster.submit(call("cent", gate=gate), tenant="thrifty") for _ in range(12)]
    open_once_both_workers_wait(cluster, runs, gate)
    endings = [list(run.events())[-1].data for run in runs]
    assert sum(ending["status"] == "succeeded" for ending in endings) == 5
    assert {ending["error"]["kind"] for ending in endings if "error" in ending} == {"quota"}


def test_a_tenants_quota_starts_again_with_each_window(cluster):
    run = cluster.submit([call("wordy"), {"sleep": 0.5}, call("wordy")], tenant="hasty")
    run.result(60)
    assert run.info().usage.tokens == 200


def test_a_rate_holds_across_workers(cluster):
    run = cluster.submit(many(16, call("paced", value="${item}")))
    assert run.result(60) == list(range(16))
    assert_paced([run], 5, 0.5)


def test_skills_can_share_a_rate(cluster):
    runs = [cluster.submit(many(6, call(name))) for name in ("shared_a", "shared_b")]
    assert [len(run.result(60)) for run in runs] == [6, 6]
    assert_paced(runs, 4, 0.4)


def test_a_rate_that_is_not_set_is_blamed_on_the_skill_and_the_nearest_is_named():
    skills = {"paced": Skill(lambda: 1, {"name": "paced", "rate": "provder"})}
    worker = InlineWorker(Settings(rates={"provider": "1/s"}), Registry(skills))
    with OperatorClient.on(worker.services) as client:
        run = client.submit({"steps": call("paced")})
        worker.work()
        error = failure(run)
    assert error.kind == "quota"
    assert "'paced' names the rate 'provder'" in error.message and "provider" in error.message


def test_a_rate_can_count_tokens(cluster):
    run = cluster.submit(many(8, call("token_paced")))
    run.result(60)
    assert_paced([run], 3, 0.4)


def test_concurrency_holds_across_runs_workers_and_inner_calls(cluster):
    step = call("narrow", seconds=0.05)
    inner = call("relay_async", name="narrow", args=step["with"])
    runs = [cluster.submit(many(8, one)) for one in (step, step | {"pool": "io"}, inner)]
    assert [len(run.result(60)) for run in runs] == [8, 8, 8]
    assert most_at_once(cluster, runs, "narrow") == 2


def test_a_step_that_waits_for_a_slot_says_so(cluster):
    gate = uuid4().hex
    holder = cluster.submit(call("single", gate=gate))
    cluster.started(holder)
    waiter = cluster.submit(call("single", value=1))
    until(waiter, "waiting")
    info = waiter.info()
    assert info.status == "waiting"
    assert [(one.kind, one.name) for one in info.waiting_for] == [("limit", "concurrency:single")]
    cluster.open_gate(gate)
    assert waiter.result(60) == 1
    assert waiter.info().usage.usd == 0.01


def test_a_breaker_opens_after_failures_in_a_row_on_any_worker(cluster):
    def attempt(pool, **arguments):
        run = cluster.submit(call("fragile", **arguments) | {"pool": pool})
        return list(run.events())[-1].data.get("error", {}).get("kind")

    assert [attempt("io", fail_until=1), attempt("io", fail_until=1), attempt("io")][-1] is None
    assert {attempt(pool, fail_until=1) for pool in ("io", "default", "io")} == {"skill_error"}
    assert {attempt("default"), attempt("io")} == {"breaker"}


def test_an_open_breaker_admits_one_probe(cluster):
    assert failure(cluster.submit(call("mending", fail_until=1))).kind == "skill_error"
    time.sleep(0.3)
    gate = uuid4().hex
    probe = cluster.submit(call("mending", gate=gate))
    cluster.started(probe)
    assert failure(cluster.submit(call("mending") | {"pool": "io"})).kind == "breaker"
    cluster.open_gate(gate)
    probe.result(60)
    assert probe.steps()[0].detail["guards"] == {"breaker": "probe"}
    assert cluster.run(call("mending", value="closed")) == "closed"


@pytest.mark.parametrize("skill", ["work", "threaded", "nap"])
@pytest.mark.parametrize("pool", ["default", "io"])
def test_a_timeout_fails_the_attempt_and_is_retried(cluster, skill, pool):
    options = {"timeout": "300ms", "retries": 1, "backoff": 0, "pool": pool}
    run = cluster.submit(call(skill, seconds=600) | options)
    assert failure(run).kind == "timeout"
    assert [step.status for step in run.steps()] == ["retrying", "failed"]


def test_a_skill_stuck_in_c_is_killed_at_its_timeout(cluster):
    run = cluster.submit(call("hold_gil", seconds=600) | {"timeout": "500ms"})
    error = failure(run)
    assert (error.kind, "killed" in error.message) == ("timeout", True)
    assert len(cluster.calls(run)) == 1
    assert cluster.run(call("work", value="the pool lives")) == "the pool lives"


def test_an_inner_call_is_bound_by_its_callers_timeout(cluster):
    for relay in ("relay", "relay_async"):
        step = call(relay, name="nap", args={"seconds": 600}) | {"timeout": "300ms"}
        assert failure(cluster.submit(step)).kind == "timeout"


@pytest.mark.parametrize("skill", ["work", "nap"])
def test_a_users_guard_can_refuse(cluster, skill):
    run = cluster.submit(call(skill, value="darn"))
    error = failure(run)
    assert (error.kind, error.message) == ("permission", "Mind your language.")
    assert [one.skill for one in cluster.calls(run)] == ["no_swearing"]
    assert run.steps()[0].detail["guards"] == {"no_swearing": "refused"}
