from playwright.sync_api import expect


def confirm(page):
    """Takes the second step that `data-confirm` asks for, once it may be taken."""
    expect(page.locator("#confirm-proceed:not([data-settling])")).to_be_visible()
    page.keyboard.press("y")
