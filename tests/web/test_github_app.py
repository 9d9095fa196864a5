import pytest
from playwright.sync_api import expect

from tests.support import migrated
from tests.web.accessibility import violations
from tests.web.first_day import first_day
from tests.web.keyboard import confirm


@pytest.mark.usefixtures("log_storage")
def test_a_team_goes_from_an_empty_folder_by_the_button_to_reviewing_as_themselves(installation, browser, github):
    site = github.url.replace("127.0.0.1", "localhost")  # Another site to the browser, which then guards its cookies.
    github.members["acme"] = {"operator": "owner", "bob-on-github": "member"}
    repo = github.add_repo("acme/api", installed=False)
    pull_request = repo.open_pull_request()
    pull_request.write({"app.py": "one\n"})
    repo.require_checks("main", "lint"), pull_request.check("lint", "failure")
    server = installation(COMPASS_FORGE_HOSTS=site.removeprefix("http://"), COMPASS_LOG_REQUESTS="1")
    migrated.copy_into(server.home)  # tests/ops/test_install.py makes the database too.
    server.start()

    def press_the_button(page):
        page.get_by_label("Organisation").fill("https://github.com/acme/")
        page.get_by_label("Enterprise address").fill(f"{site}/")
        page.get_by_role("button", name="Connect GitHub").click()
        page.get_by_role("button", name="Create GitHub App for acme").wait_for()

    def connect(page):
        assert violations(page) == []
        press_the_button(page)
        page.go_back()
        expect(page).to_have_url(f"{server.url}/settings/connections")
        page.wait_for_selector("body[data-live]")
        press_the_button(page)
        page.get_by_role("button", name="Create GitHub App for acme").click()
        page.get_by_role("button", name="Install on acme").click()

    def sign_in_and_approve(page):
        github.visitor = "bob-on-github"
        page.goto("/pull-requests/acme/api/1")
        page.get_by_role("link", name="Add your GitHub account").click()
        page.wait_for_selector("body[data-live]")
        assert violations(page) == []
        page.get_by_role("button", name="Sign in with GitHub").click()
        page.get_by_role("button", name="Authorize").click()
        expect(page).to_have_url(f"{server.url}/pull-requests/acme/api/1")
        expect(page.locator("main")).to_contain_text("app.py")
        page.get_by_role("button", name="Approve").press("Enter"), confirm(page)
        expect(page).not_to_have_url(f"{server.url}/pull-requests/acme/api/1")

    first_day(server, browser, connect, pull_request, "checks failed", then=sign_in_and_approve)
    assert [(each.author.login, each.state) for each in pull_request.reviews] == [("bob-on-github", "approved")]
    callbacks = [each.reply.headers.get("Location", "").partition("code=")[2] for each in github.log]
    codes = [each.partition("&")[0] for each in callbacks if each]
    assert (len(codes), "GET /github/made" in server.output) == (2, True)
    assert not any(secret in server.output for secret in (*codes, *github.tokens, github.app.client_secret))
