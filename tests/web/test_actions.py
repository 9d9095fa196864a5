"""The main action of each page, in Chromium."""

from playwright.sync_api import expect

from tests.forge.factories import grant, issue, pull_request, subscribe
from tests.support.clients import Api
from tests.web.console import forget_refusal


def test_a_message_from_the_board_reaches_the_agent(open_page, tools, user, agent):
    page = open_page(user, "/agents/mira")
    page.get_by_label("Message to @mira").fill("Stop after this test.")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_label("Message to @mira")).to_have_value("")
    assert "Stop after this test." in tools(agent).call("compass_update_board")
    page.get_by_role("link", name="Open the conversation").click()
    expect(page.locator(".post:target")).to_contain_text("Stop after this test.")


def test_a_channel_is_made_written_in_and_followed_live(open_page, api, user, agent):
    page = open_page(user, "/channels")
    page.get_by_label("Name").fill("#Team")
    page.get_by_label("Members").fill("@mira, nobody")
    page.get_by_role("button", name="Create").click()
    expect(page.locator("output")).to_contain_text('no user or agent "nobody"')
    forget_refusal(page, 404)
    page.get_by_label("Members").fill("@mira,")
    page.get_by_role("button", name="Create").click()

    page.get_by_label("Message", exact=True).fill("**Bold** plan")
    page.get_by_label("Topic", exact=True).fill("Plan")
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".post strong")).to_have_text("Bold")
    api(agent).post("channels/team/messages", {"topic": "other", "text": "A reply"})
    expect(page.locator(".post")).to_have_count(2)
    page.get_by_role("navigation", name="Topics").get_by_role("link", name="Plan").click()
    expect(page.locator(".post")).to_have_count(1)

    page.locator("#members summary").click()
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#members summary")).to_have_text("private, 1 member")


def test_an_old_message_opens_on_a_page_that_holds_it(visitor, api, user, agent):
    first, *_ = [api(agent).post("channels/mira/messages", {"text": "x"})["id"] for _ in range(60)]
    person = visitor(user)
    assert f'id="message-{first}"' in person.get(person.get(f"/messages/{first}").headers["Location"]).text


def test_the_bridge_moves_cards_and_draws_stacks_together(open_page, tenant, user, agent):
    grant(user), grant(user, "ENG")
    pull_request(tenant, "acme/api#1", owner=agent)
    pull_request(tenant, "acme/web#2")
    pull_request(tenant, "acme/api#3", base_branch="change-1")
    pull_request(tenant, "secret/api#4")
    issue(tenant, status="Doing", type="started")
    page = open_page(user, "/bridge")
    expect(page.locator("#lane-in_progress .list").first.locator(".ref")).to_have_text(["acme/api#3", "acme/api#1"])
    expect(page.locator(".card")).to_have_count(3)
    pull_request(tenant, "acme/api#1", gate="queued")
    expect(page.locator("#lane-in_queue .card")).to_contain_text("@mira")
    page.get_by_label("Only on boards").check()
    expect(page.locator(".card")).to_have_count(1)
    page.get_by_role("link", name="Issues").click()
    expect(page.locator("#lane-in_progress .card")).to_contain_text(["ENG-12 A problem Doing"], use_inner_text=True)


def test_a_new_token_stays_on_the_page_through_updates(open_page, user):
    page = open_page(user, "/settings/agents")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Handle").fill("noor")
    page.get_by_role("button", name="Create agent").click()
    expect(page.locator("#agent-noor")).to_be_visible()
    client = Api(page.locator("output code").inner_text())
    assert client.get("me")["handle"] == "noor"
    page.get_by_role("button", name="Retire").click()
    expect(page.locator("#agent-noor")).to_contain_text("retired")
    assert client.refused("GET", "me")["code"] == "unauthenticated"


def test_only_an_admin_changes_a_mirroring_mode(open_page, visitor, api, tenant, tenant_admin, user):
    subscribe(tenant, "acme/api")
    page = open_page(tenant_admin, "/settings/mirroring")
    page.get_by_role("button", name="Auto").click()
    expect(page.get_by_role("button", name="Auto")).to_have_attribute("aria-pressed", "true")
    expect(open_page(user, "/settings/mirroring").get_by_role("button", name="Off")).to_be_disabled()
    person = visitor(user)
    refused = person.post("/do/mirror-mode", {"repo": "acme/api", "mode": "off"})
    assert (refused.status_code, "Only a tenant admin" in refused.text) == (403, True)
    assert api(user).get("mirror-settings")["results"] == [{"repo": "acme/api", "mode": "auto"}]


def test_a_password_is_set_and_signs_in(open_page, tenant, user):
    page = open_page(user, "/settings/password")
    page.get_by_label("New password").fill("a long enough phrase")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("output")).to_contain_text("Saved")
    page.get_by_role("button", name="Sign out").click()
    page.goto("/bridge")
    page.get_by_label("Handle").fill(f" {tenant.slug.upper()}/@Ada")
    page.get_by_label("Password").fill("a long enough phrase")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Bridge")).to_be_visible()
