import re

from playwright.sync_api import expect

from forge.models import Connection, Subscription
from tests.forge.factories import subscribe
from tests.gitea.site import Repository
from tests.support import migrated
from tests.web.accessibility import violations
from tests.web.first_day import first_day, paste_token
from tests.web.keyboard import confirm


def test_a_team_goes_from_an_empty_folder_to_a_gate_on_gitea_with_no_command(installation, browser, gitea_site):
    repo = Repository(gitea_site)
    pull_request = repo.open_pull_request()
    repo.require_checks("main", "lint"), pull_request.status("lint", "failure")
    server = installation(COMPASS_FORGE_HOSTS=gitea_site.url.removeprefix("http://"))
    migrated.copy_into(server.home)  # tests/ops/test_install.py makes the database too.
    server.start()
    first_day(server, browser, paste_token("gitea", gitea_site.url, gitea_site.token), pull_request, "checks failed")
    assert gitea_site.token not in server.output


def test_an_admin_looks_after_a_connection_on_a_phone(open_page, server, tenant, tenant_admin, github, repo):
    web = github.add_repo("acme/web")
    subscribe(tenant, "acme/gone")
    page = open_page(tenant_admin, "/settings/connections", viewport={"width": 390, "height": 800})
    card = page.locator("#connection-github")
    expect(card).to_contain_text(re.compile(r"[0-9,]+ of 5,000 GraphQL points for acme left"))

    card.locator("#webhook-github summary").click()
    card.get_by_role("button", name="Make one for me").click(), confirm(page)
    secret = card.locator("#webhook-github output code").inner_text()
    github.outbox.connect(f"{server.url}/webhooks/github/{tenant.slug}", secret), github.ping()
    expect(card).to_contain_text("the last arrived just now")

    card.get_by_text("Check everything").click()
    expect(card.locator(".findings li").first).to_contain_text("acme/gone: The GitHub App is not installed")
    assert (violations(page), page.evaluate("document.documentElement.scrollWidth")) == ([], 390)

    card.get_by_role("link", name="2 subscribed").click()
    page.get_by_role("checkbox", name=web.full_name).press("Space")
    expect(page.locator("#subscribed > li", has_text="acme/web")).to_contain_text("in sync")
    page.get_by_role("checkbox", name="acme/api").click(), confirm(page)
    expect(page.get_by_role("checkbox", name="acme/api")).not_to_be_checked()
    assert (violations(page), page.evaluate("document.documentElement.scrollWidth")) == ([], 390)

    page.go_back(), page.wait_for_selector("body[data-live]")
    card.locator("#remove-github summary").click()
    card.get_by_role("button", name="Remove GitHub").click(), confirm(page)
    expect(card).to_contain_text("Repositories: 2 subscribed, but not read until you connect")
    assert (Connection.objects.count(), Subscription.objects.count()) == (0, 2)
