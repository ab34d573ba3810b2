"""The list of runs, the pools, the audit and Flower."""

import time
from contextlib import closing

import pytest
from playwright.sync_api import expect

from stretto.engine.archive.history.store import History
from tests.ops.audit.made_up import add
from tests.ops.console.browsing import button, signed_in
from tests.support.archiving import leave_redis
from tests.support.steps import asked, call, failure, many
from tests.support.waiting import wait_for
from tests.workers.test_flower import Flower

pytestmark = pytest.mark.heavy


def test_a_failed_runs_key_shows_and_can_be_searched_for_at_any_width(page, engine, unique):
    leave_redis(engine, run := engine.submit({"fail": "No. " * 100}, key=f"order-{unique}"))
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 700})
        page.goto("runs?status=failed")
        row = page.locator(f"#run-{run.id}")
        expect(row.get_by_text(f"order-{unique}").filter(visible=True)).to_be_in_viewport()
        page.get_by_role("searchbox", name="Find a run").fill(f"order-{unique}")
        page.keyboard.press("Enter")
        page.wait_for_url(f"**/runs/{run.id}")


def test_children_are_folded_under_their_parent(page, engine, unique):
    child = engine.write(unique, {"name": unique, "steps": []})
    run = engine.submit([many(500, {"call": child}), {"ask": "?"}], tenant=unique)
    asked(run)
    rows = page.locator("tbody tr")
    for _ in ("in Redis", "in history"):
        page.goto(f"runs?tenant={unique}")
        expect(rows).to_have_count(1)
        page.get_by_role("link", name="500 child runs").click()
        seen = set()
        for number in range(10):
            if number:
                with page.expect_navigation():
                    page.get_by_role("link", name="Older").click()
            expect(rows).to_have_count(50)
            seen.update(rows.evaluate_all("rows => rows.map((row) => row.id)"))
        expect(page.get_by_role("link", name="Older")).to_have_count(0)
        assert len(seen) == 500
        run.cancel()
        leave_redis(engine, run)
    page.goto(f"runs?tenant={unique}")
    page.get_by_label("Unfold child runs").check()
    expect(rows).to_have_count(50)


def test_the_oldest_wait_is_that_of_items_that_are_held_back(page, engine, unique):
    """The first eight have gone, so those in the queue were put there just now."""
    run = engine.submit(many(20, call("work", gate=f"{unique}-${{item < 8}}", heed=True)))
    engine.started(run, 2)
    began = time.monotonic()
    time.sleep(2)
    engine.open_gate(f"{unique}-true")
    wait_for(lambda: len(engine.calls(run, "work")) == 10, "the next items")
    least = time.monotonic() - began
    page.goto("pools")
    shown = page.locator("#pool-default .totals div", has_text="Oldest wait").locator("dd")
    number, unit = shown.inner_text().split()[:2]
    assert unit == "min" or (unit == "s" and float(number) >= least - 0.5)


def test_the_audit_opens_whole_counts_cancelled_runs_and_takes_an_end_alone(page, engine, unique):
    with closing(History(engine.settings.history)) as history:
        for number in range(13):
            status = "cancelled" if number < 3 else "succeeded"
            add(history, ["a"], workflow=f"w{number}", tenant=unique, days_ago=40, status=status)
    page.goto(f"audit?tenant={unique}")
    button(page, "Dates…").click()
    month_ago = time.strftime("%Y-%m-%dT%H:%M", time.localtime(time.time() - 30 * 86400))
    page.get_by_label("Until").fill(month_ago)
    button(page, "Apply").click()
    expect(page.locator(".totals")).to_contain_text("Cancelled3")
    rows = page.locator("#workflows tr:has(td):visible")
    expect(rows).to_have_count(10)
    page.get_by_text("and 3 more").click()
    expect(rows).to_have_count(13)

    page.get_by_label("Since", exact=True).select_option("1h")
    expect(page.get_by_role("alert")).to_contain_text("The period would begin")
    expect(page.get_by_label("Since", exact=True)).to_be_visible()


def test_flower_is_not_offered_to_a_tenants_key(browser, site, page, engine, unique):
    (run := engine.submit(call("work"), tenant=unique)).result(60)
    with signed_in(browser, site, site.new_key("admin", tenant=unique)) as tenants:
        for one, count in ((page, 1), (tenants, 0)):
            one.goto(f"runs/{run.id}?step=0")
            expect(one.locator("#attempts")).to_be_visible()
            expect(one.get_by_role("link", name="Task in Flower")).to_have_count(count)


def test_flowers_pages_show_a_failed_fan_out_and_cancelled_waits(browser, engine):
    with closing(Flower(engine, FLOWER_BASIC_AUTH="ada:secret")) as flower:
        flower.auth = ("ada", "secret")
        failure(failed := engine.submit(many(1, {"fail": "No."})))
        asked(cancelled := engine.submit({"parallel": [{"sleep": "1h"}, {"ask": "?"}]}))
        wait_for(lambda: len(flower.tasks(cancelled)) == 3, "its tasks")
        cancelled.cancel()
        tasks = flower.shows(
            cancelled, *(f"stretto.{one} REVOKED" for one in ("parallel", "sleep", "ask"))
        )
        tasks |= flower.shows(
            failed, *(f"stretto.{one} FAILURE" for one in ("each", "fail", "join"))
        )
        login = {"username": "ada", "password": "secret"}
        with closing(browser.new_context(http_credentials=login)) as context:
            page = context.new_page()
            for task in tasks.values():
                page.goto(str(flower.base_url.join(f"task/{task['uuid']}")))
                expect(page.locator("body")).to_contain_text(task["state"])
        flower.process.kill()
