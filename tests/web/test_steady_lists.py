"""Fleet's selection and the Bridge's cards in Chromium, while agents and pull requests come, go and change places."""

from django.utils import timezone
from playwright.sync_api import expect

from compass.accounts.models import Account
from compass.core.tenancy import tenant_scope
from tests.factories import AgentFactory, write_board
from tests.forge.factories import grant, pull_request
from tests.support.threads import elsewhere
from tests.web.keyboard import confirm


def test_a_selection_stays_with_its_agents(open_page, api, user):
    agents = {handle: AgentFactory(owner=user, handle=handle) for handle in "abcde"}
    for handle in "edcba":
        write_board(agents[handle])
    page = open_page(user, "/fleet?sort=updated")
    names, count = page.locator("#rows th a"), page.locator("#selection-count")
    page.keyboard.type("jxjxjx")
    place = page.locator("#row-c").bounding_box()

    write_board(agents["e"])
    api(user).patch("agents/a", {"retired": True})
    AgentFactory(owner=user, handle="f")
    expect(names).to_have_text(list("bcdef"))
    expect(count).to_have_text("2 selected")
    expect(page.get_by_text("Order held")).to_be_visible()
    assert page.locator("#row-c").bounding_box() == place

    page.get_by_label("Agents", exact=True).fill("c e")
    expect(names).to_have_text(list("ec"))
    expect(count).to_have_text("2 selected, 1 not shown")
    page.reload()
    expect(page.locator("#rows tr:has(:checked) th a")).to_have_text(["c"])
    page.get_by_label("Parent", exact=True).select_option("e")
    page.get_by_role("button", name="Set parent").click()
    expect(page.locator("#selected")).to_contain_text("Put 2 agents under @e.")
    assert sorted(agents["e"].children.values_list("handle", flat=True)) == ["b", "c"]

    page.set_viewport_size({"width": 390, "height": 700})
    page.goto("/fleet")
    page.get_by_label("Select b").click()
    page.get_by_label("Select d").click(modifiers=["Shift"])
    page.get_by_role("button", name="Retire").click()
    expect(page.locator("#confirm")).to_contain_text("Retire 3 agents? The tokens of @b, @c, @d will")
    api(user).patch("agents/d", {"retired": True})
    expect(count).to_have_text("2 selected")
    confirm(page)
    expect(page.locator("#confirm")).to_contain_text("Nothing was done")
    page.keyboard.press("Escape")
    page.keyboard.press("R")
    confirm(page)
    expect(page.locator("#selected")).to_contain_text("Retired 2 agents.")
    assert sorted(Account.objects.filter(owner=user, retired_at=None).values_list("handle", flat=True)) == ["e", "f"]


def test_a_card_stays_under_the_pointer_until_its_grant_is_revoked(open_page, tenant, user):
    held = grant(user)
    for number in (1, 2, 3):
        pull_request(tenant, f"acme/api#{number}")
    for number in range(5):
        write_board(AgentFactory(owner=user), tasks=[{"key": str(number), "title": "A", "refs": ["acme/api#1"]}])
    page = open_page(user, "/bridge")
    card, lane = page.locator('[id="card-acme/api#1"]'), page.locator("#lane-in_progress .ref")
    expect(card.locator(".meta a")).to_have_count(5)
    card.hover()
    top = card.bounding_box()["y"]

    pull_request(tenant, "acme/api#2", title="A title that now needs three whole lines of its card, or even more")
    pull_request(tenant, "acme/api#3", gate="merged", closed_at=timezone.now())
    pull_request(tenant, "acme/api#1", gate="awaiting_enqueue")
    pull_request(tenant, "acme/api#4")
    expect(lane).to_have_text(["acme/api#2", "acme/api#1", "acme/api#4"])
    expect(card).to_contain_text("awaiting enqueue")
    expect(page.locator("#lane-merged .ref")).to_have_text(["acme/api#3"])
    assert abs(card.bounding_box()["y"] - top) < 1

    page.mouse.move(5, 5)
    expect(lane).to_have_text(["acme/api#4", "acme/api#2"])
    expect(page.locator("#lane-ready .ref")).to_have_text(["acme/api#1"])

    def revoke():
        with tenant_scope(tenant.pk):
            held.delete()

    card.hover()
    elsewhere(revoke)
    expect(page.locator(".card")).to_have_count(0)
