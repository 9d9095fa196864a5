from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.web.accessibility import violations
from tests.web.keyboard import confirm


def test_a_colleague_is_invited_joins_becomes_an_admin_and_is_deactivated(open_page, browser, server, tenant_admin):
    page = open_page(tenant_admin, "/settings", viewport={"width": 390, "height": 800})
    page.locator("[popovertarget=sections]").click()
    page.get_by_role("link", name="People").click()
    page.wait_for_selector("body[data-live]")
    page.get_by_label("Handle", exact=True).fill("Bob")
    page.get_by_role("button", name="Invite").click()
    link, row = page.locator("#invite output code").inner_text(), page.locator("#person-bob")
    expect(row).to_contain_text("invited")

    with browser.new_context(base_url=server.url) as context:
        bob = context.new_page()
        bob.goto(urlsplit(link).path)
        assert violations(bob) == []
        bob.get_by_role("button", name="Continue").click()
        bob.wait_for_selector("body[data-live]")
        expect(row).to_contain_text("Signed in")

        row.get_by_label("Manage bob").click()
        assert violations(page) == []
        row.get_by_role("button", name="Make an admin").click()
        expect(row.locator(".chip")).to_have_text("admin")
        row.get_by_label("Manage bob").click()
        row.get_by_role("button", name="Deactivate").click()
        confirm(page)
        expect(row).to_contain_text("deactivated")
        expect(bob.get_by_role("heading", name="Sign in")).to_be_visible()
