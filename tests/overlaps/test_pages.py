from playwright.sync_api import expect

from tests.factories import AgentFactory
from tests.forge.factories import grant, issue, pull_request
from tests.overlaps.reports import claim, share
from tests.web.accessibility import violations

HOSTILE = "<img src=x onerror=alert(1)>"


def test_fleet_the_bridge_and_a_board_show_it_live_until_it_ends(api, open_page, tenant, user, agent, kit):
    grant(user)
    grant(user, "ENG")
    issue(tenant, "ENG-1")
    for number in (7, 8):
        pull_request(tenant, f"acme/api#{number}", owner=agent)
    claim(api(agent))
    share(api(agent), HOSTILE, branch="change-7")
    page = open_page(user, "/fleet")
    fleet = page.url
    expect(page.locator("#row-mira")).not_to_contain_text("overlap")

    claim(api(kit), title=HOSTILE)
    share(api(kit), HOSTILE)
    page.locator("#row-mira").get_by_title("Overlap: @kit").click()

    expect(page.locator("#overlaps h3")).to_have_text(
        ["@kit has also taken ENG-1", "@kit has also changed 1 file in acme/api"]
    )
    expect(page.locator("#overlaps code")).to_have_text(HOSTILE)
    expect(page.locator("#overlaps img")).to_have_count(0)
    assert violations(page) == []
    page.goto(fleet.replace("fleet", "bridge"))
    expect(page.locator(".card", has_text="overlaps @kit")).to_have_id("card-acme/api#7")
    share(api(kit))
    expect(page.locator(".card", has_text="overlap")).to_have_count(0)
    page.get_by_role("link", name="Issues").click()
    expect(page.get_by_title("Overlap: @kit and @mira")).to_be_visible()


def test_a_board_in_a_crowd_lists_ten_and_counts_the_rest(api, visitor, user, agent):
    for each in (agent, *(AgentFactory(owner=user) for _ in range(12))):
        share(api(each), "hot.py")
    person = visitor(user)

    board = person.get("/agents/mira").text

    assert (board.count("<code>hot.py</code>"), "And 2 more." in board) == (10, True)
    assert person.get("/fleet").text.count(" and 9 more") == 13
