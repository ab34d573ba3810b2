"""The console of a real `stretto up`, in Chromium."""

import re
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import quote

import httpx
import pytest
from playwright.sync_api import expect

import stretto
from tests.ops.command import Shell
from tests.ops.console.browsing import button, expect_run, expect_step, signed_in, step
from tests.ops.console.markup import MARKUP
from tests.support.cluster import ROOT
from tests.support.servers import free_port, require_redis
from tests.support.steps import asked, failure
from tests.support.waiting import wait_for

pytestmark = pytest.mark.heavy

KEY = "the-operators-key"
LETTER = {
    "name": "letter",
    "inputs": {"name": "string", "copies": {"type": "integer", "enum": [1, 2], "default": 1}},
    "steps": [
        {"skill": "draft", "with": {"gate": "letter"}, "as": "letter"},
        {"id": "review", "ask": "Send it to ${name}?", "choices": ["send", "bin"], "as": "verdict"},
        {"if": "verdict == 'send'", "then": {"skill": "ship"}, "else": {"fail": "Binned."}},
    ],
    "output": "${letter}, ${copies} times",
}
GRADED = {"properties": {"grade": {"type": "string", "pattern": "^[A-F]$"}}, "required": ["grade"]}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    require_redis()
    variables = {"STRETTO_API_KEY": KEY, "STRETTO_EMBED_MODEL": "none", "PYTHONPATH": str(ROOT)}
    with closing(Shell(tmp_path_factory.mktemp("console"), **variables)) as shell:
        ports = ["--port", free_port(), "--flower-port", free_port()]
        up = shell.start("up", "-s", "tests.ops.console.shop", *ports)
        up.wait_to_say("Stretto is up")
        url = re.search(r"The console is at (\S+)", up.err)[1]
        with stretto.Client(url, api_key=KEY) as client:
            yield SimpleNamespace(url=url, client=client, folder=shell.folder)
        assert "Traceback" not in up.err, up.err


@pytest.fixture
def page(browser, stack):
    with signed_in(browser, stack) as page:
        yield page


def test_a_run_is_started_watched_and_answered(page, stack):
    stack.client.deploy(LETTER)
    page.get_by_role("link", name="Start a run").click()
    page.get_by_role("link", name="letter").click()
    page.get_by_label("name").fill("Ada")
    page.get_by_label("2", exact=True).check()
    button(page, "Start the run").click()

    expect_step(page, "0", "running")
    page.evaluate("window.unreloaded = true")
    expect_step(page, "1", "pending")
    expect(page.locator(".stream")).to_have_text("Dear")
    (stack.folder / "gate-letter-1").touch()
    expect(page.locator(".stream")).to_have_text("Dear Ada")
    (stack.folder / "gate-letter-2").touch()
    expect_run(page, "Waiting")
    expect_step(page, "0", "succeeded")
    expect(page.get_by_role("heading", name="Send it to Ada?")).to_be_visible()
    expect(page.locator(".evidence")).to_contain_text("Dear Ada")
    assert page.evaluate("window.unreloaded")

    button(page, "send").click()
    expect(page.get_by_role("status")).to_have_text("Your answer was counted.")
    expect_run(page, "Succeeded")
    expect_step(page, "2/case[1]/0", "untaken")
    expect(page.locator("[data-part=output]")).to_contain_text("Dear Ada, 2 times")


def test_a_failed_run_is_looked_into_retried_and_forked(page, stack):
    (stack.folder / "strike").touch()
    run = stack.client.submit({"steps": [{"skill": "draft"}, {"skill": "ship"}]}, {"name": "Bo"})
    failure(run)
    (stack.folder / "strike").unlink()
    page.get_by_role("link", name="Failed", exact=True).click()
    page.locator(f"#run-{run.id}").click()
    page.get_by_role("link", name="Show the step").click()
    expect(page.locator(".traceback")).to_contain_text("The carrier is on strike.")
    task = page.get_by_role("link", name="Task in Flower").get_attribute("href")
    with httpx.Client(auth=("me", KEY), trust_env=False) as flower:
        wait_for(lambda: run.id in flower.get(task).text, "the task in Flower")

    button(page, "Retry").click()
    expect_run(page, "Succeeded")
    expect_step(page, "0", "reused")
    step(page, "0").click()
    expect(page.locator("[data-part=inputs]")).to_contain_text("Bo")
    button(page, "Fork from here").click()
    button(page, "Start the fork").click()
    expect(page.locator("#forked")).to_contain_text("No value was changed")
    expect_run(page, "Succeeded")


def test_a_re_plan_appears_as_it_is_made(page, stack):
    run = stack.client.submit({"steps": {"plan": "planner", "among": ["ship"]}})
    page.goto(f"runs/{run.id}")
    expect_step(page, "0/plan[1]/0", "failed")
    expect_step(page, "0/plan[2]", "running")
    expect(step(page, "0/plan[2]/0")).to_have_count(0)
    (stack.folder / "gate-replan").touch()
    expect_step(page, "0/plan[2]/0", "succeeded")


def test_ten_thousand_items_are_one_node_with_a_bar(page, stack):
    flow = {"steps": {"each": "items", "do": {"set": {"n": "${item}"}}}}
    page.goto(f"runs/{stack.client.submit(flow, {'items': list(range(10_000))}).id}")
    expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "10000")
    expect(page.locator("[data-step]")).to_have_count(2)


def test_the_inbox_keeps_what_is_typed_through_refreshes_and_refusals(page, stack):
    page.goto("inbox")
    first = stack.client.submit({"steps": {"ask": "Your grade?", "schema": GRADED}})
    grade = page.get_by_label("grade")
    grade.fill("G")
    second = stack.client.submit({"steps": {"ask": "Anything else?", "choices": ["no"]}})
    expect(page.get_by_role("heading", name="Anything else?")).to_be_visible()
    expect(grade).to_be_focused()
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Mend the marked field")
    expect(grade).to_have_value("G")
    grade.fill("B")
    button(page, "Send the answer").click()
    assert first.result(60) == {"grade": "B"}
    page.mouse.move(0, 0)
    expect(grade).to_have_count(0)
    second.cancel()
    expect(page.get_by_role("heading", name="Nothing waits for you")).to_be_visible()


def test_a_run_is_reached_looked_into_and_cancelled_by_keyboard(page, stack):
    def tab_to(locator):
        locator.wait_for()
        for _ in range(80):
            page.keyboard.press("Tab")
            if locator.evaluate("one => one === document.activeElement"):
                return page.keyboard.press("Enter")
        pytest.fail(f"The keyboard does not reach {locator}.")

    run = stack.client.submit({"steps": {"sleep": "1h"}})
    tab_to(page.locator(f"#run-{run.id} a"))
    tab_to(step(page, "0"))
    expect(page.locator("#inspector h2")).to_have_text("sleep")
    expect(page.locator("#inspector")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#inspector h2")).to_have_text("This run")
    expect(step(page, "0")).to_be_focused()
    tab_to(button(page, "Cancel"))
    tab_to(button(page, "Cancel the run"))
    expect_run(page, "Cancelled")


def test_a_run_is_deleted_only_once_that_is_confirmed(page, stack):
    run = stack.client.submit({"steps": {"set": {"n": 1}}})
    run.result(60)
    page.goto(f"runs/{run.id}")
    button(page, "Delete").click()
    button(page, "Go back").click()
    assert run.status() == "succeeded"
    button(page, "Delete").click()
    button(page, "Delete the run").click()
    expect(page.get_by_text("The run has been erased.")).to_be_visible()
    expect(page.locator(f"#run-{run.id}")).to_have_count(0)
    with pytest.raises(stretto.RunNotFound):
        run.status()


def test_the_shortcut_that_sends_a_form_does_not_send_it_from_the_way_back(page, stack):
    run = stack.client.submit({"steps": {"sleep": "1h"}})
    page.goto(f"runs/{run.id}")
    page.evaluate("addEventListener('submit', () => (window.sent = true))")
    button(page, "Cancel").click()
    button(page, "Go back").press("Control+Enter")
    assert page.evaluate("window.sent") is None and run.cancel()


def test_filters_read_dates_in_the_readers_zone(browser, stack):
    with signed_in(browser, stack, timezone_id="Asia/Kolkata") as page:
        page.get_by_label("Since", exact=True).select_option("1h")
        page.wait_for_url("**/runs?since=1h")
        button(page, "Dates…").click()
        page.get_by_label("Until").fill("2001-02-03T04:05")
        button(page, "Apply").click()
        page.wait_for_url(f"**/runs?until={quote('2001-02-03T04:05+05:30')}")
        expect(page.get_by_role("heading", name="No run fits these filters")).to_be_visible()


def test_breakers_the_router_and_resizing(page, stack):
    states = {"mending": "Half-open", "brittle": "Open, probe in (5.|1 h)", "sturdy": "Closed, 1 f"}
    page.goto("skills/sturdy")
    expect(page.locator(".facts")).to_contain_text("for 1 h, after 5 failures in a row")
    page.goto("skills")
    expect(page.locator("#catalog tr", has_text="Closed")).to_have_count(len(states))
    for name in states:
        failure(stack.client.submit({"steps": {"skill": name}}))
    for name, state in states.items():
        expect(page.locator("#catalog tr", has_text=name)).to_contain_text(re.compile(state))
    page.get_by_label("A request").fill("send this parcel")
    button(page, "Route").click()
    expect(page.locator("#decision strong")).to_have_text("ship")

    page.goto("pools")
    pool = page.locator("#pool-default")
    button(pool, "Resize").click()
    pool.get_by_label("Slots", exact=True).fill("3")
    button(pool, "Resize the pool").click()
    expect(page.get_by_role("status")).to_have_text("The pool was resized.")
    expect(pool.locator(".totals")).to_contain_text("of 3")


def test_users_text_stays_text_on_every_page_and_none_is_wider_than_a_phone(browser, stack):
    schema = {"type": "string", "title": MARKUP, "description": MARKUP, "default": MARKUP}
    nodes = [
        {"id": "a", "set": {MARKUP: MARKUP}, "next": {"to": "b", "label": MARKUP}},
        {"id": "b", "skill": "marked", "fallback": []},
    ]
    asks = [
        {"ask": f"{MARKUP}\u202e", "choices": [MARKUP]},
        {"ask": MARKUP, "schema": {"properties": {MARKUP: schema}}},
    ]
    steps = [{"dag": nodes}, {"if": f"r'''{MARKUP}''' != ''", "then": {"parallel": asks}}]
    flow = {"name": MARKUP, "description": MARKUP, "inputs": {MARKUP: schema}, "steps": steps}
    stack.client.deploy(flow)
    submit = partial(stack.client.submit, tenant=MARKUP, permissions=[MARKUP])
    waiting = submit(MARKUP, key=MARKUP)
    failed = submit({"name": MARKUP, "steps": {"skill": "marked"}})
    asked(waiting, 2), failure(failed)
    text = quote(MARKUP, safe="")
    drawn = [f"runs/{waiting.id}", f"runs/{waiting.id}?step=0/node[1]/0", f"workflows/{text}"]
    others = ["runs", f"runs?workflow={text}&tenant={text}", f"runs/{failed.id}", "inbox"]
    others += ["workflows", "skills", "skills/marked", "audit", f"runs?since={text}"]

    for options in ({}, {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}):
        with signed_in(browser, stack, **options) as page:
            for path in (*drawn, *others):
                page.goto(path)
                expect(page.locator("main")).to_contain_text(MARKUP[2:58])
                expect(page.locator(".planted, [onerror]")).to_have_count(0)
                assert "\u202e" not in page.content()
                assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
                if path in drawn:
                    assert any(
                        t.startswith(MARKUP[:20])
                        for t in page.locator(".graph text").all_text_contents()
                    )
    waiting.cancel()


def test_the_policy_stops_an_inline_script_and_the_tests_would_notice(page):
    inject = (
        "document.body.append(Object.assign(document.createElement('script'), {text: 'ran=1'}))"
    )
    with page.expect_console_message():
        page.evaluate(inject)
    assert page.evaluate("window.ran") is None and "script-src" in page.faults.pop()


def test_a_page_on_another_port_cannot_make_a_change(page, stack, tmp_path):
    run = stack.client.submit({"steps": {"sleep": "1h"}})
    form = f'<form method="post" action="{stack.url}/console/runs/{run.id}/cancel"><button>Go'
    (tmp_path / "index.html").write_text(form)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        tab = page.context.new_page()
        tab.goto(f"http://127.0.0.1:{other.server_port}/")
        with tab.expect_response("**/cancel") as answer:
            button(tab, "Go").click()
        other.shutdown()
    # To a cookie another port is the same site, so it was sent.
    assert "stretto_session" in answer.value.request.all_headers()["cookie"]
    assert answer.value.status == 403 and run.cancel()


def test_the_theme_is_kept_and_everything_works_without_scripts(browser, stack, page):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    button(page, "Switch between light and dark").click()
    dark = background()
    page.reload()
    assert background() == dark != light

    run = stack.client.submit({"steps": {"ask": "Sure?", "schema": {"type": "boolean"}}})
    asked(run)
    with signed_in(browser, stack, java_script_enabled=False) as plain:
        plain.goto(f"runs/{run.id}")
        button(plain, "Yes").click()
        assert run.result(60) is True
        button(plain, "Sign out").click()
        expect(plain.get_by_label("API key")).to_be_visible()


def test_a_function_is_started_drawn_signalled_and_forked(page):
    page.goto("workflows/mailing")
    page.get_by_label("Names").fill("Ada\nBob")
    button(page, "Start the run").click()
    expect_step(page, "0/@flow.receive:last[0]/0", "waiting")
    left, right = (step(page, f"0/@draft[{n}]/0").bounding_box() for n in (0, 1))
    assert left["y"] == right["y"] and left["x"] < right["x"]
    page.get_by_label("Value").fill('"Cy"')
    button(page, "Send the signal").click()
    expect_run(page, "Succeeded")
    step(page, "0/@flow.receive:last[0]/0").click()
    button(page, "Fork from here").click()
    button(page, "Start the fork").click()
    expect_step(page, "0/@draft[0]/0", "reused")
    expect_step(page, "0/@draft[3]/0", "succeeded")  # A fork uses no path again.
