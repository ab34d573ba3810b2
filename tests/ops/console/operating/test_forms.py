"""A form sends exactly what it shows, and marks all that is wrong."""

import pytest
from playwright.sync_api import expect

from tests.ops.console.browsing import button
from tests.support.steps import asked

pytestmark = pytest.mark.heavy

WORDS = {"type": "array", "items": {"type": "string"}}
DAYS = {"type": "array", "items": {"enum": ["mo", "tu", "we"]}, "default": ["we", "mo"]}
DEFAULTS = {
    "days": DAYS,
    "note": {"type": "string", "default": "\nDear\r\nall"},
    "ratio": {"type": "number", "default": 0.5},
    "size": {"enum": ["s", "m", "l", "xl", "xxl"], "default": "l"},
    "tags": WORDS | {"default": ["a", "b"]},
    "odd": WORDS | {"default": [" a", ""]},
    "code": {"default": "5"},
    "urgent": {"anyOf": [{"type": "boolean"}, {"type": "null"}], "default": True},
}
ADDRESS = {
    "type": "object",
    "required": ["street", "floor"],
    "properties": {"street": {"type": "string"}, "floor": {"type": "integer", "minimum": 0}},
}


def field(page, label):
    return page.get_by_role("textbox", name=label)


def open_form(page, engine, name, inputs):
    engine.client.deploy({"name": name, "inputs": inputs, "steps": [], "output": "${state}"})
    page.goto(f"workflows/{name}")


def start(page, engine):
    button(page, "Start the run").click()
    page.wait_for_url("**/runs/*")
    return engine.client.get(page.url.rpartition("/")[2])


def faults(page):
    """By the label of each marked field, what is said under it."""
    expect(page.get_by_role("alert")).to_contain_text("Nothing was sent")
    marked = page.locator("[aria-invalid]").evaluate_all(
        """all => all.map(one => [one.labels[0].firstChild.data.trim(),
            document.getElementById(one.getAttribute("aria-errormessage")).innerText])"""
    )
    return dict(marked)


def test_a_list_is_typed_as_json_or_a_line_at_a_time(page, engine, unique):
    open_form(page, engine, unique, {"first": WORDS | {"examples": [["x", "y"]]}, "second": WORDS})
    field(page, "first").fill(page.locator(".field code").inner_text())
    field(page, "second").fill("[x] done\ny, z")
    assert start(page, engine).result(60) == {"first": ["x", "y"], "second": ["[x] done", "y, z"]}


def test_defaults_are_shown_as_values_and_sent_and_each_can_be_emptied(page, engine):
    question = {"ask": "Well?", "schema": {"type": "object", "properties": DEFAULTS}}
    untouched = {name: schema["default"] for name, schema in DEFAULTS.items()}
    run = engine.submit([question | {"as": "first"}, question], output="${first}")
    asked(run)
    page.goto(f"runs/{run.id}")
    expect(page.get_by_role("checkbox", name="mo")).to_be_checked()
    expect(field(page, "ratio")).to_have_value("0.5")
    expect(page.locator(".question [placeholder]")).to_have_count(0)
    button(page, "Send the answer").click()
    expect(page.locator(".closed")).to_be_visible()
    button(page, "Dismiss").click()

    for day in ("mo", "we"):
        page.get_by_role("checkbox", name=day).uncheck()
    for name in ("note", "tags"):
        field(page, name).fill("")
    page.get_by_label("No choice", exact=True).check()
    button(page, "Send the answer").click()
    assert run.result(60) == untouched
    emptied = {"days": [], "note": "", "tags": [], "urgent": None}
    assert run.inspect("1").result() == untouched | emptied


def test_a_blank_text_and_a_decimal_comma_are_refused_and_a_tenant_is_trimmed(page, engine, unique):
    open_form(page, engine, unique, {"customer": "string", "ratio": "number"})
    field(page, "customer").fill("  ")
    field(page, "ratio").press_sequentially("0,5")
    page.get_by_text("Options").click()
    field(page, "Tenant").fill(" acme ")
    field(page, "Priority").fill("0,5")
    button(page, "Start the run").click()
    assert faults(page).keys() == {"customer", "ratio", "Priority"}

    for name, text in (("customer", "Ada"), ("ratio", "0.5"), ("Priority", "0")):
        field(page, name).fill(text)
    run = start(page, engine)
    assert (run.result(60), run.info().tenant) == ({"customer": "Ada", "ratio": 0.5}, "acme")


def test_a_nested_object_has_its_own_fields_and_each_wrong_one_is_marked(page, engine, unique):
    code = {"type": "string", "pattern": "^[A-Z]+$"}
    inputs = {"code": code, "home": ADDRESS, "office": ADDRESS | {"default": None}}
    open_form(page, engine, unique, inputs)
    field(page, "code").fill("abc")
    field(page, "floor").fill("-1")
    button(page, "Start the run").click()
    found = faults(page)
    assert "does not match" in found["code"] and "is empty" in found["street"]
    assert "minimum" in found["floor"] and len(found) == 3
    expect(field(page, "code")).to_be_focused()

    for name, text in (("code", "ABC"), ("street", "High Street"), ("floor", "2")):
        field(page, name).fill(text)
    page.get_by_role("checkbox", name="office").check()
    expect(field(page, "street")).to_have_count(2)
    page.get_by_role("checkbox", name="office").uncheck()
    home = {"street": "High Street", "floor": 2}
    assert start(page, engine).result(60) == {"code": "ABC", "home": home, "office": None}
