"""Finding runs, acting on many, and runs that need attention."""

import pytest
from playwright.sync_api import expect

from tests.ops.console.browsing import button, expect_run, signed_in
from tests.ops.finding.bank import EMPTY, needing, refunding, tolerating
from tests.support.archiving import leave_redis
from tests.support.steps import failure
from tests.support.waiting import wait_for

pytestmark = pytest.mark.heavy


def expect_listed(page, *runs):
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(len(runs))
    for number, run in enumerate(runs):
        expect(rows.nth(number)).to_have_id(f"run-{run.id}")


def link(page, name):
    return page.get_by_role("link", name=name, exact=True).filter(visible=True)


@pytest.mark.parametrize("width", [1280, 360])
def test_part_of_a_key_is_found_in_any_case_and_tenant(page, engine, unique, width):
    leave_redis(engine, old := engine.submit({"fail": "No."}, key=f"Ärende-{unique}-1", tenant="a"))
    live = engine.submit([], key=f"ärende-{unique}-2", tenant="b", at="1h")
    page.set_viewport_size({"width": width, "height": 700})

    def search(text):
        page.goto("runs")
        page.get_by_role("searchbox", name="Find a run").fill(text)
        page.keyboard.press("Enter")

    search(f"ÄRENDE-{unique.upper()}")
    expect_listed(page, live, old)
    link(page, "Failed").click()
    expect_listed(page, old)
    search(f"{unique}-1")
    page.wait_for_url(f"**/runs/{old.id}")


def test_a_search_shows_a_tenant_only_its_own_keys(browser, site, engine, unique):
    ours = [engine.submit([], key=f"{unique}-{n}", tenant=unique) for n in (1, 2)]
    engine.submit([], key=f"{unique}-3", tenant="another")
    with signed_in(browser, site, site.new_key("read", tenant=unique)) as page:
        page.goto(f"find?run={unique}")
        expect_listed(page, *ours[::-1])
        expect(link(page, "Act on these")).to_have_count(0)


def test_labels_show_and_narrow_the_list_and_the_audit(page, engine, unique):
    submit = engine.client.submit
    leave_redis(engine, gold := submit(EMPTY, labels={"shop": unique, "plan": "<b>gold"}))
    free = submit(EMPTY, labels={"shop": unique, "plan": "free"}, at="1h")
    page.goto(f"runs/{free.id}")
    link(page, f"shop={unique}").click()
    expect_listed(page, free, gold)
    page.get_by_role("searchbox", name="Label").fill("plan = <b>gold")
    page.keyboard.press("Enter")
    expect_listed(page, gold)
    expect(link(page, "plan=<b>gold")).to_be_visible()
    link(page, "Remove the filter plan=<b>gold").click()
    expect_listed(page, free, gold)

    page.goto(f"audit?label=shop={unique}")
    page.get_by_label("Group by label").fill("plan")
    page.keyboard.press("Enter")
    expect(page.locator("#groups td:first-child")).to_have_text(["<b>gold"])


def test_many_runs_are_counted_and_cancelled_to_the_last(page, engine, unique):
    submit, labels = engine.client.submit, {"batch": unique}
    runs = [submit(EMPTY, labels=labels, tenant=unique, at="1h") for _ in range(210)]
    theirs = submit(EMPTY, labels=labels, at="1h")
    page.goto(f"runs?label=batch={unique}&tenant={unique}")
    link(page, "Act on these").click()
    expect(button(page, "Cancel 210 runs")).to_be_visible()
    late = submit(EMPTY, labels=labels, tenant=unique, at="1h")
    button(page, "Cancel 210 runs").dblclick()
    expect(page.locator("#bulk h2")).to_have_text("Cancelled 210 runs", timeout=60_000)
    wait_for(lambda: all(run.status() == "cancelled" for run in runs), "them to end", 60)
    assert theirs.status() == late.status() == "queued"


def test_failed_runs_are_retried_and_erased_together(page, engine, unique):
    leave_redis(engine, run := engine.client.submit(needing(unique), tenant=unique))
    engine.open_gate(unique)
    page.goto(f"runs?status=failed&tenant={unique}")
    link(page, "Act on these").click()
    button(page, "Retry 1 run").click()
    expect(page.locator("#bulk h2")).to_have_text("Retried 1 run")
    assert run.result(60) == "done"
    page.goto(f"bulk/cancel?tenant={unique}")
    link(page, "Delete").click()
    button(page, "Erase 1 run").click()
    expect(page.locator("#bulk h2")).to_have_text("Erased 1 run")
    assert engine.client.runs(tenant=unique) == []


def test_a_banner_leads_to_a_failed_undo_which_can_be_run_again(browser, site, engine, unique):
    mended, dismissed = (engine.client.submit(refunding(unique), tenant=unique) for _ in range(2))
    leave_redis(engine, mended, dismissed, engine.submit([], tenant=unique))
    with signed_in(browser, site, site.new_key("read", "submit", tenant=unique)) as page:
        expect(page.locator("#attention")).to_contain_text("2 runs need attention")
        link(page, "Show them").click()
        expect(page.locator("tbody tr")).to_have_count(2)
        expect(page.locator(f"#run-{mended.id}")).to_contain_text("undo")

        page.goto(f"runs/{dismissed.id}")
        button(page, "Dismiss").click()
        button(page, "Dismiss it").click()
        expect(page.locator("#attention")).to_have_count(0)

        engine.open_gate(unique)
        page.goto(f"runs/{mended.id}")
        button(page, "Retry the undos").click()
        expect(page.locator("#attention")).to_have_count(0)
        failure(mended)
        expect_run(page, "Failed")
        expect(page.locator("#failed-undos")).to_have_count(0)
        page.goto("runs")
        expect(page.locator("#attention")).to_have_count(0)


def test_tolerated_items_are_retried_from_the_runs_page(page, engine, unique):
    leave_redis(engine, run := engine.client.submit(tolerating(unique)))
    engine.open_gate(unique)
    page.goto(f"runs/{run.id}")
    button(page, "Retry the failed items").click()
    button(page, "Retry them").click()
    expect(button(page, "Retry the failed items")).to_have_count(0)
    assert run.result(60) == ["done", "done"]
