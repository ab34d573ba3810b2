"""Nothing that went wrong hides behind green, whether the run is in Redis or has left it."""

import pytest
from celery import chord
from playwright.sync_api import expect

from tests.ops.console.browsing import button, expect_run, expect_step, step
from tests.ops.console.operating import served
from tests.support.archiving import leave_redis
from tests.support.steps import asked, call, failure, many, plan, until

pytestmark = pytest.mark.heavy


def visit(page, run, path=""):
    page.goto(f"runs/{run.id}?step={path}")
    return page.locator("#inspector")


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def billed(broken):
    undo = call("refund", order="${item}", broken=broken)
    return many(40, call("charge", order="${item}") | {"undo": undo})


@pytest.mark.parametrize("kind", ["file", "child", "function"])
def test_one_failed_undo_of_forty_has_a_banner_with_a_link(page, engine, unique, kind):
    steps = [billed(17), {"fail": "No."}]
    if kind == "function":
        run = engine.client.submit(served.billing, {"orders": 40, "broken": 17})
    else:
        inner = (
            {"call": engine.write(unique, {"steps": steps})}
            if kind == "child"
            else {"steps": steps}
        )
        run = engine.submit(inner | {"fallback": []})
    leave_redis(engine, run)
    visit(page, run)
    expect(page.locator("#run")).to_contain_text("Undo failed")
    if kind == "file":
        expect_step(page, "0/0", "undo_failed")
        expect(step(page, "0/0")).to_contain_text("39 undone, 1 undo failed")
    link(page.locator("#failed-undos"), "refund").click()
    expect(page.locator(".traceback").first).to_contain_text("The bank refused refund 17.")
    expect(page.locator("[data-part=inputs]")).to_contain_text("order17")


def test_show_the_step_leads_to_the_one_that_failed_the_run(page, engine):
    item = {"id": "check", "fail": "Item ${item} is bad."}
    run = engine.submit(many(5, item, tolerate=2, concurrency=1))
    leave_redis(engine, run)
    details = visit(page, run)
    expect(page.locator("#other-failures")).to_contain_text("2 other steps failed too.")
    expect_step(page, "0/each[2]/0", "failed")
    link(page, "Show the step").click()
    expect(details.locator("#step-facts")).to_contain_text("0/each[2]/0")


def test_a_graph_that_has_ended_shows_its_nodes_questions_failure_and_calls(page, engine):
    run = engine.submit({"graph": "claims", "with": {"fail": True}})
    asked(run)
    run.answer("in full", by="Ada")
    leave_redis(engine, run)
    details = visit(page, run, "0")
    nodes = page.locator("[data-node]").evaluate_all(
        "all => all.map(one => `${one.dataset.node} ${one.classList[2]}`)"
    )
    assert sorted(nodes[:2]) == ["look_up is-succeeded", "notify is-succeeded"]
    assert nodes[2:] == ["review is-interrupted", "review is-succeeded", "pay is-failed"]
    expect(page.locator("#timeline tbody tr")).to_have_count(6)
    expect(details.locator("#nodes .rest")).to_contain_text(["s"] * 5)
    expect(details.locator("#asked")).to_contain_text('Pay the claim? Answered by ada: "in full"')
    expect(details.locator("#error")).to_contain_text("The bank is shut.")
    expect(details.locator("#calls .line")).to_contain_text(["charge", "refund"])


def test_every_failed_item_can_be_reached(page, engine):
    run = engine.submit(many(60, {"fail": "Item ${item} is bad."}, tolerate=60, concurrency=1))
    leave_redis(engine, run)
    visit(page, run, "0")
    expect_run(page, "Succeeded")
    expect(page.locator("#other-failures")).to_contain_text("60 steps failed, and the run went on.")
    link(page, "and 40 more").click()
    expect(page.locator("#troubles tbody tr")).to_have_count(50)
    link(page, "Next").click()
    page.locator("#troubles tr", has_text="Item 59 is bad.").click()
    expect(page.locator("#step-facts")).to_contain_text("0/each[59]/0")


def test_a_fork_refuses_a_misspelt_key_and_is_marked_with_what_changed(page, engine, unique):
    run = engine.submit([{"set": {"amount": 1}}, call("work", value="${amount}")], tenant=unique)
    leave_redis(engine, run)
    visit(page, run, "0")
    button(page, "Fork from here").click()
    page.get_by_label("State to change").fill('{"amuont": 2}')
    button(page, "Start the fork").click()
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'amount'?")
    page.get_by_label("State to change").fill('{"amount": "2"}')
    button(page, "Start the fork").click()
    expect(page.locator("#forked")).to_contain_text('amount was 1, and is "2".')

    leave_redis(engine, fork := engine.client.get(page.url.partition("?")[0].rpartition("/")[2]))
    page.goto(f"runs?tenant={unique}")
    expect(link(page.locator(f"#run-{fork.id}"), f"Fork of {run.id[:8]}")).to_be_visible()


def test_a_run_that_is_being_cancelled_says_so_until_it_is(page, engine, unique):
    undone = call("work") | {"undo": call("undo", gate=unique)}
    run = engine.submit([undone, {"ask": "?"}], tenant=unique)
    until(run, "waiting")
    visit(page, run)
    button(page, "Cancel").click()
    button(page, "Cancel the run").click()
    expect_run(page, "Cancelling")
    expect(page.locator("#cancelling")).to_be_visible()
    page.goto(f"runs?tenant={unique}")
    status = page.locator(f"#run-{run.id} .status")
    expect(status).to_have_text("Cancelling")
    engine.open_gate(unique)
    expect(status).to_have_text("Cancelled")
    assert not run.retry().info().cancelling


def test_a_re_plan_has_its_reason_and_a_plan_that_did_not_run_can_be_read(page, engine):
    plans = [call("charge", order=7)], [{"fail": "A dead end."}], [call("risky", value="the-lot")]
    asked(run := engine.submit(plan(*plans, among=["risky", "work"])))
    run.answer("reject")
    failure(run)
    leave_redis(engine, run)
    details = visit(page, run, "0/plan[1]")
    expect(details.locator("#proposal")).to_contain_text('"order": 7')
    step(page, "0/plan[2]").click()
    expect(details.locator("#replan")).to_contain_text("bad_plan")
    step(page, "0/plan[3]").click()
    expect(details.locator("#replan")).to_contain_text("A dead end.")
    expect(details.locator("#proposal")).to_contain_text("the-lot")
    expect(details.locator("#asked")).to_contain_text('"reject"')
    expect_step(page, "0/plan[3]/0", "untaken")


def test_a_calls_cost_is_the_same_once_the_run_has_left_redis(page, engine, unique):
    run = engine.submit({"call": engine.write(unique, {"steps": call("work", usd=0.25)})})
    leave_redis(engine, run)
    expect(visit(page, run, "0")).to_contain_text("Cost$0.25")


def test_a_canvas_shows_its_tasks_with_their_arguments(page, engine):
    run = engine.client.submit(chord([served.add.s(n, 10) for n in range(3)], served.total.s()))
    leave_redis(engine, run)
    details = visit(page, run, "0/each[1]/0")
    expect(step(page, "0")).to_contain_text("group")
    expect(details.locator("[data-part=inputs]")).to_contain_text("args[1, 10]")
    step(page, "1").click()
    expect(details.locator("[data-part=inputs]")).to_contain_text("args[[10, 11, 12]]")
    assert "$" not in page.locator("#graph").inner_text()
