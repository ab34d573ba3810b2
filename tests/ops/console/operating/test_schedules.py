"""The pages of schedules."""

import re

import pytest
from playwright.sync_api import expect

from tests.ops.console.browsing import button, expect_run, signed_in
from tests.ops.finding.bank import tolerating
from tests.support.archiving import leave_redis

pytestmark = pytest.mark.heavy

NIGHTLY = {"steps": [], "schedule": {"cron": "30 2 1 1,7 *", "timezone": "Europe/Paris"}}


def test_a_schedule_is_paused_resumed_and_triggered(page, engine, unique):
    name = f"<b>{unique}/pause"
    engine.client.deploy(NIGHTLY | {"name": name})
    page.get_by_role("link", name="Schedules").click()
    page.get_by_role("link", name=name).click()
    times = page.locator("#next tr")
    expect(times).to_have_text([re.compile(r"-(01-01 02:30:00 CET|07-01 02:30:00 CEST)")] * 5)

    button(page, "Pause").click()
    button(page, "Pause it").click()
    expect(page.locator("#top .status")).to_have_text("Paused")
    expect(times).to_have_count(0)
    assert engine.client.schedule(name).info().paused_at
    button(page, "Resume").click()
    button(page, "Resume it").click()
    expect(times).to_have_count(5)

    button(page, "Trigger").click()
    button(page, "Start the run").dblclick()
    expect_run(page, "Succeeded")
    [run] = engine.client.runs(workflow=name)
    expect(page.locator("#facts")).to_contain_text(engine.client.get(run.id).scheduled_at)


def test_a_night_that_lost_an_item_is_not_plain_green(page, engine, unique):
    engine.client.deploy(NIGHTLY | tolerating(unique) | {"name": unique})
    [night] = engine.client.schedule(unique).backfill("2020-07-01", "2020-07-02").runs
    leave_redis(engine, engine.client.get(night))
    page.goto(f"schedules/{unique}")
    expect(page.locator(f"#run-{night}")).to_contain_text(re.compile(r"Succeeded\s*1 item failed"))
    page.goto("schedules")
    expect(page.locator(f"#schedule-{unique}")).to_contain_text("1 item failed")


def test_a_backfill_starts_the_times_that_it_has_shown(page, engine, unique):
    engine.client.deploy(NIGHTLY | {"name": unique})
    [earlier] = engine.client.schedule(unique).backfill("2020-07-01", "2020-07-02").runs
    leave_redis(engine, engine.client.get(earlier))
    page.goto(f"schedules/{unique}")
    page.get_by_label("From").fill("2020-01-01")
    page.get_by_label("Until before").fill("soon")
    button(page, "Find the times").click()
    expect(page.locator("#backfill .alert")).to_contain_text("Expected a time")

    page.get_by_label("Until before").fill("2021-02-01")
    button(page, "Find the times").click()
    expect(page.locator("#plan")).to_contain_text("2 times to start. 1 already had a run.")
    page.get_by_label("From").fill("2000-01-01")  # It counts only once its times have been shown.
    button(page, "Start 2 runs").dblclick()
    days = ("2021-01-01", "2020-01-01", "2020-07-01")
    rows = [re.compile(rf"Succeeded\s+\w+ {day} 02:30:00 CES?T\s+backfill") for day in days]
    expect(page.locator("#last tbody tr")).to_have_text(rows)
    assert len(engine.client.runs(workflow=unique)) == 3


def test_a_long_backfill_shows_its_progress(page, engine, unique):
    engine.client.deploy({"name": unique, "steps": [], "schedule": {"cron": "* * 1 1 *"}})
    page.goto(f"backfill/{unique}?since=2020-01-01T00:00&until=2020-01-01T03:21")
    posts = []
    page.route("**/backfill", lambda route: posts.append(route))
    button(page, "Start 201 runs").click()
    for done in (0, 100, 200):
        if done:
            expect(page.locator("#plan")).to_contain_text(f"{done} of 201 times done.")
        assert len(engine.client.runs(workflow=unique, limit=500)) == done
        while not posts:
            page.wait_for_timeout(20)
        posts.pop().continue_()
    page.wait_for_url(f"**/schedules/{unique}*")
    assert len(engine.client.runs(workflow=unique, limit=500)) == 201


@pytest.mark.parametrize("width", [390, 1280])
def test_no_time_zone_is_cut_off(page, engine, unique, width):
    schedule = {"cron": "30 2 1 7 *", "timezone": "America/Argentina/Buenos_Aires"}
    engine.client.deploy(NIGHTLY | {"name": unique, "schedule": schedule})
    engine.client.deploy(NIGHTLY | {"name": f"paris-{unique}"})
    page.set_viewport_size({"width": width, "height": 900})
    cut = (
        "all => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.innerText)"
    )
    for name in (unique, f"paris-{unique}"):
        page.goto(f"backfill/{name}?since=2020-01-01&until=2022-01-01")
        assert page.locator("#next td, #next header, #plan pre").evaluate_all(cut) == []


def test_a_reader_sees_its_tenants_schedules_and_changes_none(browser, site, unique):
    site.cluster.client.deploy(NIGHTLY | {"name": unique}, tenant=unique)
    site.cluster.client.deploy(NIGHTLY | {"name": f"other-{unique}"}, tenant="other")
    with signed_in(browser, site, site.new_key("read", tenant=unique)) as page:
        page.goto("schedules")
        expect(page.locator("#schedules tbody tr")).to_have_count(1)
        page.get_by_role("link", name=unique).click()
        expect(page.locator("#backfill")).to_contain_text("scope admin")
        expect(button(page, "Pause")).to_have_count(0)
