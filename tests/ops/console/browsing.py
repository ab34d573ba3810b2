"""Drives the console in Chromium."""

import re
from contextlib import closing, contextmanager

from playwright.sync_api import expect

from tests.support.api import ADMIN_KEY

expect.set_options(timeout=60_000)


@contextmanager
def signed_in(browser, stack, key=ADMIN_KEY, **options):
    """Any script error, dialog, breach of the policy or request to another site fails the test."""
    faults = []
    with closing(browser.new_context(base_url=f"{stack.url}/console/", **options)) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda one: "Security Policy" in one.text and faults.append(one.text))
        page.on("request", lambda one: one.url.startswith(stack.url) or faults.append(one.url))
        page.goto(stack.url)
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()
        page.faults = faults
        yield page
    assert not faults


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def step(page, path):
    return page.locator(f'[data-step="{path}"]')


def expect_step(page, path, status):
    expect(step(page, path)).to_have_class(re.compile(rf"\bis-{status}\b"))


def expect_run(page, status):
    expect(page.locator("#run .status").first).to_have_text(status)
