"""Labels, limits for each customer, attention, and repeating what a run had let go."""

import asyncio
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from enum import Enum

import pytest

import stretto
from stretto import Context, flow, skill, workflow
from stretto.engine.client.operator import OperatorClient
from stretto.engine.interpreter.replay.past import Past
from stretto.engine.ledger.changes import Subscription
from stretto.engine.ledger.journal import Journal
from stretto.engine.runtime.inline import InlineWorker
from stretto.engine.settings import Settings
from stretto.skills.errors import InvalidSkill
from stretto.skills.registry import Registry
from stretto.skills.skill import Skill
from tests.support.archiving import evict_all

CALLS, BROKEN, KEYS = Counter(), set(), []


@skill(name="operated_act")
def act(what: str | int, ctx: Context):
    CALLS[what] += 1
    KEYS.append((what, ctx.key))
    if what in BROKEN:
        raise ValueError(f"{what} is broken")
    return what


@workflow(name="operated_booking", labels={"guest": "${guest}"})
async def booking(guest: int):
    await act.step("book")
    flow.undo(act, "refund")
    raise ValueError(flow.run_info().labels["guest"])


@workflow(name="operated_nightly")
async def nightly():
    await act.step("before")
    done = await flow.run({"each": [1, 2], "do": do("${item}"), "tolerate": 1})
    return await act.step(f"report {done}")


@workflow(name="operated_both")
async def both():
    return await asyncio.gather(flow.run(LOADING), flow.run([{"sleep": 100}, do("mail")]))


@workflow(name="operated_journey")
async def journey():
    for what in ("seat", "room"):
        await act.step(what)
        flow.undo(act, f"free {what}")
    await act.step("late")


def do(what, **more):
    return {"skill": "operated_act", "with": {"what": what}, **more}


LOADING = {"each": [1, 2], "do": do("${item}"), "tolerate": 1, "as": "all"}


def spend(ctx: Context):
    ctx.charge(tokens=40)


def settle_up(ctx: Context):
    ctx.call("pay")


def send(customer: str = "nobody"):
    CALLS[customer] += 1


@pytest.fixture
def worker(redis_url, tmp_path):
    for record in (CALLS, BROKEN, KEYS):
        record.clear()
    skills = [one.__stretto__ for one in (act, booking, nightly, both, journey)] + [
        Skill(spend, {"estimate": {"tokens": 40}}),
        Skill(send, {"rate": "2/h", "concurrency": 1, "per": "customer"}),
        Skill(send, {"name": "pay", "once": True}),
        Skill(settle_up, {}),
    ]
    quotas = {"daily": {"label": "user", "tokens": 100}}
    return InlineWorker(
        Settings(home=tmp_path, quotas=quotas),
        Registry({one.name: one for one in skills}),
        redis_url,
    )


@pytest.fixture
def client(worker):
    with closing(OperatorClient.on(worker.services)) as client:
        client._transport._ledger.read_through(client._transport.archive)
        yield client


@pytest.fixture(params=["in Redis", "archived"])
def settle(request, worker):
    def settle():
        worker.work()
        if request.param == "archived":
            evict_all(worker.services)

    return settle


def record(worker, run):
    return worker.ledger.runs.read(run.id).record()


def attended(worker):
    return {*worker.ledger._connection.redis.zrange("stretto:attention", 0, -1)}


def test_labels_come_from_the_submitter_then_the_inputs_and_reach_children(worker, client):
    labels = {"user": "${who}", "shop": "${shop}", "none": "${null}"}
    child = {"name": "kid", "labels": {"user": "other", "own": 1}, "steps": {"set": {"a": 1}}}
    client.deploy(child | {"output": "${run.labels}"})
    parent = {"labels": labels, "steps": {"call": "kid"}}
    run = client.submit(parent, {"who": 7, "shop": "a"}, labels={"shop": "b", "vip": True})
    worker.work()
    assert record(worker, run)["labels"] == {"user": "7", "shop": "b", "vip": "true"}
    assert run.result(0) == {"user": "7", "shop": "b", "vip": "true", "own": "1"}


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({"a=b": "c"}, "cannot name a label"),
        ({"a": "x\ny"}, "printable text"),
        ({"a": [1]}, "printable text"),
        ({f"n{n}": n for n in range(33)}, "32 labels"),
        (["a"], "mapping"),
    ],
)
def test_bad_labels_are_refused(client, labels, cause):
    with pytest.raises(stretto.InvalidInput, match=cause):
        client.submit({"steps": do("x")}, labels=labels)


def test_a_quota_counts_each_value_of_its_label_in_each_tenant(worker, client):
    def outcome(**options):
        run = client.submit({"steps": [{"skill": "spend"}] * 2}, **options)
        worker.work()
        return run.info().error and run.info().error["message"]

    assert outcome(labels={"user": "ann"}) is None
    assert "the quota 'daily': 80 tokens of 100" in outcome(labels={"user": "ann"})
    others = [{"labels": {"user": "bob"}}, {"labels": {"user": "ann"}, "tenant": "b"}, {}, {}]
    assert [outcome(**one) for one in others] == [None] * 4
    redis = worker.ledger._connection.redis
    counters = redis.keys("stretto:*label:*")
    assert counters and all(redis.ttl(one) > 0 and "ann" not in one for one in counters)


def test_one_customers_backlog_does_not_delay_another(worker, client):
    step = {"skill": "send", "with": {"customer": "${item}"}}
    busy = client.submit({"steps": {"each": ["ann"] * 6, "do": step}})
    others = client.submit(
        {"steps": [{"each": ["bob", "cy", "bob"], "do": step}, {"skill": "send"}]}
    )
    while worker.queue.links:
        worker.advance()
    assert (others.status(), busy.status()) == ("succeeded", "waiting")
    assert CALLS == {"ann": 2, "bob": 2, "cy": 1, "nobody": 1}
    began = worker.ledger.now()
    worker.work()
    assert CALLS["ann"] == 6
    assert 7100 < (worker.ledger.now() - began) / 1000 < 7300
    redis = worker.ledger._connection.redis
    assert all(redis.ttl(one) > 0 for one in redis.keys("stretto:gate*"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"per": "customer"}, "Give it one"),
        ({"per": "custmer", "rate": "1/s"}, "customer"),
        ({"per": "customer +", "rate": "1/s"}, "`per`"),
    ],
)
def test_a_bad_per_is_refused_when_it_is_declared(options, cause):
    with pytest.raises(InvalidSkill, match=cause):
        Skill(send, options)


def test_a_failed_undo_needs_attention_until_it_is_run_again(worker, client, settle):
    BROKEN.update({"refund 2", "late"})
    booked = do("${item}", undo=[do("notify ${item}"), do("refund ${item}")])
    steps = {"steps": [{"each": [1, 2, 3], "do": booked}, do("late")], "fallback": do("sorry")}
    run = client.submit({"steps": steps})
    settle()
    before = run.result(0), run.state()
    assert record(worker, run)["attention"].startswith("The undo of operated_act (step 0/")
    assert attended(worker) == {run.id}

    run.retry_undo()
    settle()
    assert attended(worker) == {run.id}
    BROKEN.remove("refund 2")
    run.retry_undo()
    settle()
    assert (run.result(0), run.state()) == before
    assert {what: n for what, n in CALLS.items() if n > 1} == {"refund 2": 3}
    assert len({key for what, key in KEYS if what == "refund 2"}) == 1
    assert "attention" not in record(worker, run) and not attended(worker)
    assert worker.ledger.runs.totals() == {"succeeded": 1}
    with pytest.raises(stretto.CannotRewind, match="no failed undo"):
        run.retry_undo()


@pytest.mark.parametrize("dismiss", [False, True])
def test_so_does_one_in_a_grandchild_that_is_a_function(worker, client, settle, dismiss):
    BROKEN.add("refund")
    client.deploy({"name": "trip", "steps": {"call": "operated_booking", "with": {"guest": 42}}})
    run = client.submit({"steps": {"call": "trip"}})
    settle()
    error = run.info().error
    assert (error["message"], len(attended(worker))) == ("42", 3)
    BROKEN.clear()
    run.dismiss() if dismiss else run.retry_undo()
    run.cancel()  # It changes nothing.
    settle()
    assert (run.status(), run.info().error, attended(worker)) == ("failed", error, set())
    assert {"book": 1, "refund": 1 if dismiss else 2} == CALLS


def test_that_of_a_step_with_no_skill_names_its_own(worker, client):
    BROKEN.update({"refund", "late"})
    run = client.submit({"steps": [{"steps": do("book"), "undo": do("refund")}, do("late")]})
    worker.work()
    assert run.info().attention == "The undo of step 0 (by operated_act) failed."


@pytest.mark.parametrize("action", ["retry_undo", "dismiss"])
def test_webhooks_do_not_hear_its_status_again(worker, client, action):
    BROKEN.update({"free room", "late"})
    run = client.submit(JOURNEYS["file"])
    worker.work()
    changes = Subscription(worker.ledger._connection, "test")
    changes.open()
    getattr(run, action)()
    worker.work()
    run.retry()
    worker.work()
    told = [one.fields["status"] for one in changes.read(100)]
    again = ["attention"] if action == "retry_undo" else []  # It has failed again.
    assert told[: len(again) + 1] == [*again, "queued"] and told.count("failed") == 1


@pytest.mark.parametrize("action", ["retry_undo", "retry"])
def test_the_journal_is_read_once_to_begin_again_and_no_worker_holds_it(
    worker, client, monkeypatch, action
):
    BROKEN.update({2, "refund", "late"})
    run = client.submit({"steps": [LOADING, do("book", undo=do("refund")), do("late")]})
    worker.work()
    BROKEN.clear()
    reads, entries = [], Journal.entries
    monkeypatch.setattr(Journal, "entries", lambda *args: reads.append(1) or entries(*args))
    run.retry(tolerated=True) if action == "retry" else run.retry_undo()
    assert len(reads) == 1
    monkeypatch.setattr(Past, "journal", None)
    worker.work()
    assert attended(worker) == set()


def planned(worker, client, refund, usd, count=1):
    """A run that has failed after a plan, each of whose steps has this undo."""
    steps = [do(f"book {n}", undo={"skill": "refund"}) for n in range(count)]
    registry = worker.context.registry
    registry.skills.update(refund=refund, planner=Skill(lambda: steps, {"name": "planner"}))
    worker.ledger.catalog.publish(Registry(registry.skills).catalog)
    plan = {"plan": "planner", "among": ["operated_act", "refund"]}
    run = client.submit({"limits": {"usd": usd}, "steps": [plan, {"fail": "Later."}]})
    worker.work()
    return run


@pytest.mark.parametrize(("usd", "calls"), [(2, 2), (1.5, 1)])
def test_a_plans_undo_is_run_again_if_the_budget_has_room(worker, client, usd, calls):
    def refund():
        CALLS["refund"] += 1
        assert CALLS["refund"] > 1

    run = planned(worker, client, Skill(refund, {"estimate": {"usd": 1}}), usd)
    run.retry_undo()
    worker.work()
    assert (CALLS["refund"], run.info().usage.usd) == (calls, calls)
    assert bool(attended(worker)) == (calls == 1)


def test_and_does_not_overspend_afresh_each_time(worker, client):
    def refund(ctx: Context):
        ctx.charge(usd=1)

    run = planned(worker, client, Skill(refund, {}), 0.5, count=3)
    assert run.info().usage.usd == 1  # The first charge cannot be foreseen.
    run.retry_undo()
    worker.work()
    assert run.info().usage.usd == 1


def test_a_long_wait_for_code_needs_attention(worker, client):
    run = client.submit({"steps": do("x")})
    declared = worker.context.registry.skills.pop("operated_act")
    began = worker.ledger.now()
    while not attended(worker):
        assert worker.advance()
    assert 30 <= (worker.ledger.now() - began) / 1000 < 40
    assert record(worker, run)["attention"] == "No worker has the skill 'operated_act'."
    worker.context.registry.skills["operated_act"] = declared
    worker.work()
    assert (run.result(0), attended(worker)) == ("x", set())


def test_tolerated_items_are_repeated_with_what_followed_them(worker, client, settle):
    BROKEN.update({"load 2", "load 3", "flaky 2"})
    item = [do("flaky ${item}", fallback=do("spare ${item}")), do("load ${item}")]
    loading = [{"each": [1, 2, 3], "do": item, "tolerate": 2, "as": "all"}, do("sum ${size(all)}")]
    run = client.submit({"steps": [do("first"), {"parallel": [loading, do("beside")]}, do("last")]})
    settle()
    for mended in ("load 2", "load 3"):
        BROKEN.remove(mended)
        run.retry(tolerated=True)
        settle()
    assert run.result(0) == "last"
    assert {what: n for what, n in CALLS.items() if n > 1} == {"load 2": 2, "load 3": 3, "last": 3}
    assert {"sum 1", "sum 2", "sum 3"} <= CALLS.keys()
    assert len({key for what, key in KEYS if what == "last"}) == 3
    with pytest.raises(stretto.CannotRewind, match="tolerated no failure"):
        run.retry(tolerated=True)


def test_so_are_those_in_a_functions_child(worker, client, settle):
    BROKEN.add(2)
    run = client.submit(nightly)
    settle()
    BROKEN.clear()
    run.retry(tolerated=True)
    settle()
    assert run.result(0) == "report [1, 2]"
    assert CALLS == {"before": 1, 1: 1, 2: 2, "report [1]": 1, "report [1, 2]": 1}


@pytest.mark.parametrize("paying", [{"skill": "pay"}, {"call": "bill"}, {"skill": "settle_up"}])
def test_but_not_if_a_once_skill_followed(worker, client, paying):
    BROKEN.add(1)
    client.deploy({"name": "bill", "steps": {"skill": "pay"}})
    run = client.submit({"steps": [{"each": [1], "do": do(1), "tolerate": 1}, paying]})
    worker.work()
    with pytest.raises(stretto.CannotRewind, match="'pay' is declared `once`"):
        run.retry(tolerated=True)


@pytest.mark.parametrize(
    ("steps", "result"),
    [
        ([LOADING, {"set": {"last": "${all[1]}"}, "fallback": do("sorry")}, do("${last}")], 2),
        ({"parallel": [[LOADING, do("${all[1]}")]], "fallback": do("sorry")}, [2]),
    ],
    ids=["after them", "around them"],
)
def test_a_failure_that_they_caused_does_not_stand(worker, client, steps, result):
    BROKEN.add(2)
    run = client.submit({"steps": steps}, {"last": 0})
    worker.work()
    BROKEN.clear()
    run.retry(tolerated=True)
    worker.work()
    assert (run.result(0), CALLS["sorry"]) == (result, 1)


def test_what_a_function_ran_beside_them_is_not_repeated(worker, client):
    BROKEN.add(2)
    run = client.submit(both)
    worker.work()
    for still_broken in ({2}, set()):
        BROKEN.intersection_update(still_broken)
        run.retry(tolerated=True)
        worker.work()
    assert (run.result(0), CALLS) == ([[1, 2], "mail"], {1: 1, 2: 3, "mail": 1})


def test_what_was_undone_in_a_tolerated_item_is_done_again(worker, client):
    BROKEN.add("ship")
    item = {"steps": [do("book", undo=do("refund")), do("ship")], "fallback": {"fail": "no"}}
    run = client.submit({"steps": {"each": [1], "do": item, "tolerate": 1}})
    worker.work()
    BROKEN.clear()
    run.retry(tolerated=True)
    worker.work()
    assert (run.result(0), CALLS) == (["ship"], {"book": 2, "refund": 1, "ship": 2})


def test_a_step_whose_undo_failed_does_not_count_as_following_them(worker, client):
    BROKEN.update({1, "refund", "late"})
    tolerant = {"each": [1], "do": do(1), "tolerate": 1}
    run = client.submit({"steps": [do("book", undo=do("refund")), tolerant, do("late")]})
    worker.work()
    BROKEN.clear()
    run.retry(tolerated=True)
    worker.work()
    assert CALLS == {"book": 1, "refund": 1, 1: 2, "late": 2}


SEAT, ROOM = (do(what, undo=do(f"free {what}")) for what in ("seat", "room"))
JOURNEYS = {
    "file": {"steps": [SEAT, ROOM, do("late")]},
    "child": {"steps": [SEAT, {"call": "stay"}]},
    "child in a branch": {"steps": [SEAT, {"parallel": [{"call": "stay"}]}]},
    "function": journey,
}


@pytest.mark.parametrize("kind", JOURNEYS)
@pytest.mark.parametrize("reached", [False, True])
def test_a_failed_undo_is_owed_until_a_retry_reaches_its_step(
    worker, client, settle, kind, reached
):
    BROKEN.update({"free room", "late"})
    client.deploy({"name": "stay", "steps": [ROOM, do("late")]})
    run = client.submit(JOURNEYS[kind])
    settle()
    BROKEN.clear()
    BROKEN.update([] if reached else ["seat"])
    run.retry()
    settle()
    if reached:
        with pytest.raises(stretto.CannotRewind, match="no failed undo"):
            run.retry_undo()
    else:
        assert run.id in attended(worker)
        run.retry_undo()
        settle()
    assert (CALLS["room"], CALLS["free room"], attended(worker)) == (1, 1 if reached else 2, set())


@pytest.mark.parametrize("order", [("retry", "retry_undo"), ("retry_undo", "retry")])
def test_one_on_the_way_to_a_fallback_is_run_again_before_or_after_a_retry(worker, client, order):
    BROKEN.update({"wire", "tell", "late", "last"})
    undo = [do("wire", fallback=do("cheque")), do("tell")]
    booked = {"steps": [do("book", undo=undo), do("late")], "fallback": do("sorry")}
    run = client.submit({"steps": [booked, do("last")]})
    worker.work()
    BROKEN.clear()
    for action in order:
        getattr(run, action)()
        worker.work()
    assert (run.result(0), attended(worker)) == ("last", set())
    assert {what: n for what, n in CALLS.items() if n > 1} == {"tell": 2, "last": 2}


def test_one_that_was_dismissed_is_not_run_again(worker, client):
    BROKEN.update({"free room", "late"})
    run = client.submit(JOURNEYS["file"])
    worker.work()
    run.dismiss()
    worker.work()
    with pytest.raises(stretto.CannotRewind, match="no failed undo"):
        run.retry_undo()


def test_a_label_is_spelt_alike_whether_it_is_given_or_made(worker, client):
    values = {"tier": Enum("Tier", {"GOLD": "gold"}).GOLD, "at": datetime(2030, 1, 1, tzinfo=UTC)}
    made = client.submit({"labels": {"tier": "${tier}", "at": "${at}"}, "steps": do("x")}, values)
    given = client.submit({"steps": do("x")}, labels=values)
    assert record(worker, made)["labels"] == record(worker, given)["labels"]
