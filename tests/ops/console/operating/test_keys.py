"""The page of API keys, and workflows that are private to a tenant."""

import pytest
from playwright.sync_api import expect

from tests.ops.console.browsing import button, expect_run, signed_in
from tests.support.api import bearer

pytestmark = pytest.mark.heavy


def test_a_key_is_made_once_shown_once_and_revoked(page, site, unique):
    page.get_by_role("link", name="Keys").click()
    page.get_by_label("Name").fill(unique)
    page.get_by_label("Tenant").fill(f" {unique} ")
    page.get_by_label("answer").uncheck()
    page.get_by_text("Quota", exact=True).click()
    page.get_by_label("Dollars").fill("0,5")
    button(page, "Make the key").click()
    expect(page.locator("#make .alert")).to_contain_text("usd")
    page.get_by_label("Dollars").fill("0.5")
    button(page, "Make the key").dblclick()
    key = page.locator("#new-key").inner_text()
    [info] = site.cluster.client.api_keys(unique)
    assert (info.name, info.scopes, info.quota.usd) == (unique, ["read", "submit"], 0.5)
    assert site.get("/v1/runs", headers=bearer(key)).status_code == 200

    page.reload()
    assert key not in page.content()
    row = page.locator(f"#key-{info.id}")
    button(row, "Revoke").click()
    button(row, "Revoke it").click()
    expect(row).to_contain_text("Revoked")
    assert site.get("/v1/runs", headers=bearer(key)).status_code == 401


def test_a_private_workflow_is_for_its_tenant_and_the_operator(page, browser, site, unique):
    site.cluster.client.deploy({"name": unique, "steps": []}, tenant="acme")
    page.goto(f"workflows/{unique}")
    expect(page.get_by_text("private to acme")).to_be_visible()
    button(page, "Start the run").click()
    expect_run(page, "Succeeded")
    assert [run.tenant for run in site.cluster.client.runs(workflow=unique)] == ["acme"]

    with signed_in(browser, site, site.new_key("read", "submit", tenant="other")) as other:
        expect(other.get_by_role("link", name="Keys")).to_have_count(0)
        assert other.goto("keys").status == 403
        assert other.goto("workflows").ok and unique not in other.content()
        assert other.goto(f"workflows/{unique}").status == 404
