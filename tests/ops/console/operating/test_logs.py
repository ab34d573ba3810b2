"""A run's logs, on its page and on their own."""

import pytest
from playwright.sync_api import expect

from tests.ops.console.browsing import expect_run, signed_in, step
from tests.ops.console.markup import MARKUP
from tests.support.archiving import leave_redis
from tests.support.steps import call

pytestmark = pytest.mark.heavy


def test_lines_come_as_they_are_printed_and_stay_text(page, engine, unique):
    steps = [call("recite", lines=[MARKUP]), call("recite", lines=["a", "b", "c"], gate=unique)]
    page.goto(f"runs/{engine.submit(steps).id}")
    lines = page.locator("#logs li .prose")
    expect(lines).to_have_text([MARKUP, "a"])
    step(page, "1").click()
    expect(lines).to_have_text(["a"])
    engine.open_gate(f"{unique}-a")
    expect(lines).to_have_text(["a", "b"])

    page.locator("#logs").get_by_role("link", name="Open").click()
    expect(page.get_by_role("heading", name="Logs of")).to_be_visible()
    engine.open_gate(f"{unique}-b")
    expect(lines).to_have_text(["a", "b", "c"])
    engine.open_gate(f"{unique}-c")
    expect_run(page, "Succeeded")
    page.get_by_role("link", name="Show every step").click()
    expect(lines).to_have_text([MARKUP, "a", "b", "c"])


def test_every_line_can_be_reached_after_the_run_has_left_redis(page, browser, site, engine):
    texts = [f"line {number}" for number in range(600)]
    run = engine.submit(call("recite", lines=texts, complain=True))
    leave_redis(engine, run)
    page.goto(f"runs/{run.id}")
    page.get_by_role("link", name="All lines").click()
    lines = page.locator("#logs li .prose")
    expect(lines).to_have_text([*texts[101:], "It went badly."])
    expect(page.locator("#logs .traceback")).to_contain_text("ValueError")
    page.get_by_role("link", name="Earlier").click()
    expect(lines).to_have_text(texts[:101])

    with signed_in(browser, site, site.new_key("read")) as reader:
        for address in (f"runs/{run.id}", f"runs/{run.id}/logs"):
            reader.goto(address)
            expect(reader.locator("#logs li").last).to_contain_text("It went badly.")
            expect(reader.locator("#logs .traceback")).to_have_count(0)
