"""The report's periods, percentiles and findings."""

import json
from contextlib import closing
from dataclasses import asdict, astuple
from datetime import UTC, datetime, timedelta

import pytest

from stretto import StrettoError
from stretto.engine.archive.history.store import History
from stretto.ops.audit import words
from stretto.ops.audit.period import parse_time
from stretto.ops.audit.render.sheets import sheets
from stretto.ops.audit.report import report
from tests.ops.audit.made_up import add, step


@pytest.fixture
def history():
    with closing(History("sqlite://")) as history:
        yield history


def messages(history, kind, **filters):
    return [one.message for one in report(history, **filters).findings if one.kind == kind]


def test_a_period_holds_the_runs_that_ended_from_its_start_to_just_before_its_end(history_url):
    start = datetime(2020, 3, 2, tzinfo=UTC)
    with closing(History(history_url)) as history:
        for days, skill in ((-8, "older"), (-7, "before"), (0, "first"), (7, "next")):
            add(history, [step(skill, usd=1)], ended_at=(start + timedelta(days)).timestamp())
        week = report(history, since=start, until=start + timedelta(7))
        assert ([skill.name for skill in week.skills], week.usd) == (["first"], 1)
        assert (week.comparison.runs_before, week.comparison.runs) == (1, 1)
        everything = report(history, until=start + timedelta(7))
        assert (everything.runs, everything.usd) == (3, 3)
        assert everything.comparison == week.comparison
        assert [report(history, workflow=name).runs for name in ("flow", "'; --")] == [4, 0]
        assert json.loads(json.dumps(asdict(week), allow_nan=False)) == asdict(week)


def test_percentiles_and_success_rates_are_exact_across_periods(history):
    for n in range(1, 101):
        add(history, [step("a", n, waited=n / 10, failed=n > 80)], days_ago=n / 4)
    [chain], [skill] = report(history).chains, report(history).skills
    assert (chain.count, chain.success_rate) == (100, 0.8)
    assert (chain.latency_p50, chain.latency_p95) == (50, 95)
    assert (skill.run_time_p50, skill.run_time_p95, skill.run_time_total) == (50, 95, 5050)
    assert (skill.queue_wait_p50, skill.queue_wait_p95, skill.failures) == (5, 9.5, 20)


def test_routing_is_counted_by_tier_once_for_each_step(history):
    def routed(tier, skill, **more):
        return step(skill, kind="route", route={"tier": tier, "skill": skill}, **more)

    add(history, [routed("static", "a"), routed("static", "b")], times=3)
    add(history, [routed("llm", "a", status="retrying", path="0"), routed("llm", "a", path="0")])
    add(history, [routed("default", "c")])
    assert [asdict(tier) for tier in report(history).routing] == [
        {"tier": "static", "count": 6, "share": 0.75, "skills": {"a": 3, "b": 3}},
        {"tier": "default", "count": 1, "share": 0.125, "skills": {"c": 1}},
        {"tier": "llm", "count": 1, "share": 0.125, "skills": {"a": 1}},
    ]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (
            [step("a", 8), step("b", 1), step("c", 1)],
            "'a' is the bottleneck: its 1 call took 8.0 s",
        ),
        ([step("a", 8, waited=30), step("b", 2)], "queued for 30.0 s: its pool may be too small"),
        ([step("a", 9, calls=[{"skill": "b", "status": "succeeded", "seconds": 8}])], "'b' is"),
        ([step("a", 3), step("b", 2)], None),
        ([step("a", 0.01), step("b", 0.001)], None),
        ([step("a", 8)], None),
    ],
)
def test_a_bottleneck_takes_far_more_time_than_any_other_skill(history, steps, expected):
    add(history, steps)
    assert [expected in one for one in messages(history, "bottleneck")] == [True] * bool(expected)


@pytest.mark.parametrize(
    ("chain", "expected"),
    [
        ("xaaaaay", "repeated a up to 5 times"),
        ("x" + "bca" * 7, "repeated a → b → c up to 7 times"),
        ("aab" * 6, "repeated a → a → b up to 6 times"),
        ("ab" * 4, None),
        ("abacadaeafag", None),
    ],
)
def test_a_loop_repeats_a_cycle_five_times_in_a_row(history, chain, expected):
    add(history, chain)
    assert [expected in one for one in messages(history, "loop")] == [True] * bool(expected)


def test_a_runaway_is_long_for_its_own_workflow(history):
    long = [f"skill{n}" for n in range(30)]
    add(history, "abc", times=5)
    add(history, long[:15])
    add(history, long, times=5, workflow="long by design")
    assert not messages(history, "runaway")
    id = add(history, long)
    [finding] = report(history).findings
    assert (finding.kind, finding.subject, finding.run) == ("runaway", "flow", id)
    assert "up to 30 links, where the median is 3" in finding.message


USUAL = {"seconds": 1, "usd": 0.01, "tokens": 100}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"failed": True}, ["failure rate rose from 0% to 100%"] * 2),
        ({"seconds": 2}, ["p95 latency rose from 1.0 s to 2.0 s", "p95 run time rose from 1.0 s"]),
        ({"waited": 3}, ["p95 queue wait rose from 0 ms to 3.0 s"]),
        ({"usd": 0.02}, ["cost per run rose from $0.01 to $0.02", "cost per call rose"]),
        ({"tokens": 300}, ["tokens per run rose from 100 to 300", "tokens per call rose"]),
        ({"seconds": 1.2, "usd": 0.012, "tokens": 120}, []),
        ({"seconds": 0.1, "usd": 0, "tokens": 0}, []),
    ],
)
def test_the_last_week_is_compared_with_the_one_before(history, change, expected):
    add(history, [step("a", 500, failed=True, usd=9)], times=20, days_ago=15)
    add(history, [step("a", **USUAL)], times=20, days_ago=8)
    add(history, [step("a", **USUAL | change)], times=20, days_ago=6)
    found = messages(history, "worse")
    assert all(part in message for part, message in zip(expected, found, strict=True))
    assert messages(history, "worse", since=parse_time("7d")) == found
    assert not messages(history, "worse", since=parse_time("1d"))


@pytest.mark.parametrize(
    ("attempts", "figures"),
    [
        ([("timeout", 1), ("timeout", 2), ("succeeded", 3)], (1, 0, 2)),
        ([("timeout", 1), ("timeout", 2)], (1, 1, 1)),
        ([("timeout", 1), ("succeeded", 1)], (2, 1, 0)),
        # Two at once, and one whose first attempt raised `Retry`.
        ([("timeout", 1), ("timeout", 1), ("succeeded", 2), ("timeout", 2)], (2, 1, 2)),
        ([("succeeded", 2)], (1, 0, 0)),
    ],
)
def test_an_inner_call_counts_once_however_many_attempts_it_takes(history, attempts, figures):
    inner = [{"skill": "b", "status": status, "attempt": n} for status, n in attempts]
    add(history, [step("a", calls=inner)])
    [called] = (one for one in report(history).skills if one.name == "b")
    assert (called.calls, called.failures, called.retries) == figures


def test_more_retries_are_worse_too(history):
    add(history, "a", times=20, days_ago=8)
    add(history, [step("a", status="retrying", path="0"), step("a", path="0")], times=20)
    assert messages(history, "worse") == [
        "The skill 'a' got worse: its share of retries rose from 0% to 50%."
    ]


@pytest.mark.parametrize(("runs", "failures"), [(20, 1), (9, 9)])
def test_what_may_be_chance_is_not_worse(history, runs, failures):
    add(history, "a", times=runs, days_ago=8)
    for n in range(runs):
        add(history, [step("a", failed=n < failures)])
    assert not report(history).findings


def test_times_are_read_in_three_forms():
    assert parse_time("2030-01-31T09:00+02:00") == datetime(2030, 1, 31, 7, tzinfo=UTC)
    assert parse_time(" 2030-01-31 ") == datetime(2030, 1, 31).astimezone()
    earliest = datetime.now(UTC)
    assert earliest <= parse_time("7d") + timedelta(7) <= datetime.now(UTC)


@pytest.mark.parametrize("text", ["", "2030", "monday", "-1d", "2030-13-01", "9" * 20 + "d"])
def test_a_bad_time_is_refused_with_examples(text):
    with pytest.raises(StrettoError, match="as in 12h or 7d"):
        parse_time(text)


def test_a_period_may_be_vast_but_not_backwards(history):
    add(history, "a")
    since, until = parse_time("0001-01-03"), parse_time("9999-12-30")
    assert (report(history, since=since, until=until).runs, report(history, until=since).runs) == (
        1,
        0,
    )
    with pytest.raises(StrettoError, match="Give an earlier `since`"):
        report(history, since=until, until=since)


def test_a_chain_is_written_with_its_fan_outs_marked_and_its_repeats_folded():
    skills = ["a", "b+c", *"de" * 7, "f", "f"]
    assert words.chain(skills, [1]) == "a → [b+c] → (d → e) ×7 → f ×2"


def test_models_and_tenants_add_up_to_the_totals_and_an_unknown_cost_is_not_nothing(history):
    known = {"big": {"requests": 2, "tokens": 70, "usd": 0.5}}
    unknown = {"own": {"requests": 1, "tokens": 5, "unpriced": 1}}
    add(history, [step("a", tokens=100, usd=0.75, models=known)], times=2, tenant="acme")
    local = step("b", tokens=5, models=unknown, unpriced=1)
    id = add(history, [local], days_ago=20, workflow="local", unpriced=1)
    found = report(history)
    assert (found.tokens, found.usd, found.unpriced) == (205, 1.5, history.run(id)["unpriced"])
    assert list(map(astuple, found.models)) == [
        ("big", 4, 140, 1.0, 0),
        ("own", 1, 5, 0, 1),
        ("", 0, 60, 0.5, 0),
    ]
    assert list(map(astuple, found.tenants)) == [("acme", 2, 200, 1.5, 0), ("default", 1, 5, 0, 1)]
    costs = [
        column.show(sheet.rows[1])
        for sheet in sheets(found)
        for column in sheet.columns
        if column.name == "usd"
    ]
    assert costs == ["unknown"] * 5
