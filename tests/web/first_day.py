"""A team's first day, all in the browser: from an empty data folder to a colleague seeing a pull request's gate."""

import re

from playwright.sync_api import expect

from tests.support.clients import Api
from tests.web.accessibility import violations


def paste_token(service, address, token):
    """Gives a `connect` for `first_day`. The token and the address are pasted as untidily as people do."""

    def connect(page):
        form = page.locator(f"#token-{service}-add")
        form.get_by_text("Connect with a token").click()
        form.get_by_label(re.compile("address", re.IGNORECASE)).fill(f"{address}/")
        form.get_by_label("Token").fill("mistyped")
        form.get_by_role("button", name="Try and save").click()
        expect(form.locator("output")).to_contain_text("It is mistyped")
        assert violations(page) == []
        form.get_by_label("Token").fill(f" {token} ")
        form.get_by_role("button", name="Try and save").click()
        page.get_by_role("link", name="Choose repositories").click()

    return connect


def first_day(server, browser, connect, pull_request, gate, then=lambda colleague: None):
    """`server` has just started. `connect(page)` begins on Connections, and ends on Repositories.

    `then` goes on with the colleague's page, which shows the gate on their agent's board.
    """
    repo, errors = pull_request.repo.full_name.lower(), []
    phone = {"width": 390, "height": 800}
    with (
        browser.new_context(base_url=server.url) as at_a_desk,
        browser.new_context(base_url=server.url, viewport=phone) as on_a_phone,
    ):
        admin, colleague = at_a_desk.new_page(), on_a_phone.new_page()
        for page in (admin, colleague):
            page.on("pageerror", lambda error: errors.append(str(error)))
        admin.goto(server.first_link)
        admin.get_by_role("link", name="Bridge").click()
        admin.get_by_role("link", name="Connect a forge").click()
        admin.wait_for_selector("body[data-live]")
        connect(admin)
        _tick(admin, repo)

        colleague.goto(_invite(admin, "bob"))
        colleague.get_by_role("button", name="Continue").click()
        colleague.wait_for_selector("body[data-live]")
        task = {"key": "fix", "title": "Fix the lock", "primary_ref": pull_request.ref}
        Api(_create_agent(colleague, "mira"), server.url).patch("boards/me", {"tasks": [task]})
        colleague.goto("/agents/mira")
        expect(colleague.locator("main")).to_contain_text(f"no grant on {repo}")

        _grant(admin, repo, "bob")
        expect(colleague.locator("main .chip", has_text=gate).first).to_be_visible()
        then(colleague)
    assert errors == []


def _tick(page, repo):
    page.wait_for_selector("[data-listed]")
    page.get_by_role("searchbox").fill(repo.upper())
    page.get_by_role("checkbox", name=repo).click()
    expect(page.get_by_role("checkbox", name=repo)).to_be_checked()
    expect(page.locator("#subscribed")).to_contain_text(re.compile(r"in sync\s+1 pull request and"))


def _invite(page, handle):
    page.get_by_role("link", name="People").click()
    page.wait_for_selector("body[data-live]")
    page.get_by_label("Handle", exact=True).fill(handle)
    page.get_by_role("button", name="Invite").click()
    return page.locator("#invite output code").inner_text()


def _create_agent(page, handle):
    page.goto("/settings/agents")
    page.get_by_label("Handle").fill(handle)
    page.get_by_role("button", name="Create agent").click()
    return page.locator("output code").inner_text()


def _grant(page, repo, handle):
    page.get_by_role("link", name="Repositories").click()
    page.wait_for_selector("body[data-live]")
    row = page.locator("#subscribed > li", has_text=repo)
    row.locator("summary").click()
    row.get_by_label(f"Who gets a grant on {repo}").fill(handle)
    page.keyboard.press("Enter")
    expect(row).to_contain_text(f"{handle} may read")
    assert violations(page) == []
