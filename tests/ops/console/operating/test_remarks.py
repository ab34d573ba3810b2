"""What the console says beside a run's status is there, whole and once."""

import pytest
from playwright.sync_api import expect

from tests.ops.console.browsing import button
from tests.ops.finding.bank import refunding, tolerating
from tests.support.archiving import leave_redis
from tests.support.steps import failure

pytestmark = pytest.mark.heavy

#: The texts of the elements that some box around them cuts short.
CLIPPED = """all => all.filter(one => {
  for (let box = one; box.tagName !== "TR"; box = box.parentElement) {
    if (one.getBoundingClientRect().right > box.getBoundingClientRect().right + 1) return true;
  }
  return one.scrollWidth > one.clientWidth + 1 && one.clientWidth > 0;
}).map(one => one.textContent)"""


def test_a_run_with_much_to_say_says_it_all(page, engine, unique):
    steps = [{"call": engine.write(unique, tolerating(unique))}, *refunding(unique)["steps"]]
    steps[1] |= {"id": "charge"}
    failure(run := engine.client.submit({"steps": steps}, tenant=unique, key=f"order-{unique}"))
    engine.client.submit(tolerating(unique), tenant=unique).result(60)
    for width in (1200, 1500, 390):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(f"runs?tenant={unique}")
        row = page.locator(f"#run-{run.id}")
        tags = row.locator(".tag:visible")
        expect(tags).to_have_text(["Needs attention", "1 item failed", "1 child run"])
        assert tags.evaluate_all(CLIPPED) == []
        assert row.locator(".why:visible").first.evaluate_all(CLIPPED) == []
        expect(row.locator(".why:visible").first).to_contain_text("No stock.")

    page.goto(f"runs/{run.id}")
    expect(page.locator(".banner", has_text="undo")).to_have_count(1)
    expect(page.locator("#attention")).to_contain_text("The bank is shut.")


def test_a_delete_links_to_the_forks_that_remain(page, engine):
    (run := engine.submit([{"id": "first", "skill": "work"}])).result(60)
    leave_redis(engine, fork := run.fork("first"))
    page.goto(f"runs/{run.id}")
    button(page, "Delete").click()
    page.locator("form[action$=delete] button.danger").click()
    expect(page.locator("#forks-left a")).to_have_text([fork.id[:8]])
