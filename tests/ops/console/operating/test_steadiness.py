"""Nothing that was typed is lost, and no refresh moves a button under the pointer."""

import pytest
from playwright.sync_api import expect

from tests.ops.console.browsing import button, expect_run
from tests.support.api import ADMIN_KEY
from tests.support.steps import asked, call

pytestmark = pytest.mark.heavy

APPROVAL = {"choices": ["approve", "reject"]}
REASON = {"schema": {"type": "string"}}


def put(engine, page, *questions):
    """Opens the inbox, and gives each run with its card."""
    runs = []
    for number, question in enumerate(questions):
        asked(run := engine.submit({"ask": f"Question {number}?", **question}))
        runs.append(run)
    page.goto("inbox")
    expect(page.locator(".question")).to_have_count(len(runs))
    return [(run, page.locator(".question", has_text=run.id[:8])) for run in runs]


def point_at(page, control):
    control.hover()
    box = control.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_double_click_gives_one_answer_however_slow(page, engine):
    (first, card), (second, _) = put(engine, page, APPROVAL, APPROVAL)
    place = point_at(page, button(card, "approve"))
    page.mouse.dblclick(*place)
    expect(card).to_contain_text("Your answer was counted.")
    with page.expect_response("**/inbox"):  # And a third click, a refresh later.
        pass
    page.mouse.click(*place)
    assert first.result(60) == "approve"
    page.mouse.move(0, 0)
    expect(card).to_have_count(0)
    assert second.questions()


def test_a_button_stays_under_the_pointer_when_a_question_above_it_goes(page, engine):
    (first, gone), (second, card), (third, _) = put(engine, page, *[APPROVAL] * 3)
    place = point_at(page, button(card, "approve"))
    first.answer("reject")
    expect(gone).to_contain_text("has had its answer from elsewhere")
    page.mouse.click(*place)
    assert second.result(60) == "approve" and third.questions()


def test_a_button_stays_under_the_pointer_when_a_banner_comes(page, engine, unique):
    failing = call("work", gate=unique, fail_until=1) | {"fallback": []}
    asked(run := engine.submit({"parallel": [{"ask": "Go?", **APPROVAL}, failing]}))
    page.goto(f"runs/{run.id}")
    before = point_at(page, approve := button(page, "approve"))
    engine.open_gate(unique)
    expect(page.locator("#other-failures")).to_be_attached()
    box = approve.bounding_box()
    assert box["y"] + box["height"] / 2 == pytest.approx(before[1], abs=1)


def test_the_list_of_runs_is_held_while_it_is_pointed_at(page, engine, unique):
    old = engine.submit([], tenant=unique)
    page.goto(f"runs?tenant={unique}")
    page.locator(f"#run-{old.id}").hover()
    new = engine.submit([], tenant=unique)
    expect(page.locator("#live")).to_have_text("Held")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.mouse.move(0, 0)
    expect(page.locator("tbody tr").first).to_have_id(f"run-{new.id}")


def test_typed_text_stays_when_another_is_answered_and_when_its_own_is(page, engine):
    (first, above), (second, card) = put(engine, page, APPROVAL, REASON)
    text = card.get_by_role("textbox")
    text.fill("Half a thought")
    button(above, "approve").click()
    assert first.result(60) == "approve"
    page.mouse.move(0, 0)
    expect(above).to_have_count(0)
    expect(text).to_have_value("Half a thought")

    second.answer("Someone else's")
    expect(card).to_contain_text("has had its answer from elsewhere")
    expect(text).to_have_value("Half a thought")
    button(card, "Dismiss").click()
    expect(card).to_have_count(0)


def test_an_answer_that_comes_too_late_stays_with_the_reason(page, engine):
    [(run, card)] = put(engine, page, REASON)
    button(page, "Live").click()
    card.get_by_role("textbox").fill("Mine")
    run.answer("Theirs")
    page.keyboard.press("Control+Enter")
    expect(card).to_contain_text("Yours was not counted.")
    expect(card.get_by_role("textbox")).to_have_value("Mine")


def test_typed_text_outlasts_the_end_of_the_session(page, engine):
    asked(run := engine.submit({"ask": "Why?", **REASON}))
    page.goto(f"runs/{run.id}")
    page.get_by_role("textbox").fill("Because")
    page.context.clear_cookies()  # As when its 12 hours are over.
    expect(page.get_by_role("link", name="Sign in again")).to_be_visible()
    button(page, "Send the answer").click()
    expect(page.locator(".question")).to_contain_text("Nothing was sent")

    page.get_by_role("link", name="Sign in again").click()
    page.get_by_label("API key").fill(ADMIN_KEY)
    page.keyboard.press("Enter")
    expect_run(page, "Waiting")
    expect(page.get_by_role("textbox")).to_have_value("Because")
    button(page, "Send the answer").click()
    assert run.result(60) == "Because"
