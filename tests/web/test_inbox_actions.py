"""Replying, snoozing, dismissing, folding and the tabs of the inbox page."""

import re
from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from compass.accounts.presence import RunState
from compass.comms import notices
from compass.core.tenancy import tenant_scope
from compass.inbox.schemas import Item
from compass.web.inbox_list import arrange
from tests.factories import AgentFactory, UserFactory, write_board
from tests.forge.factories import grant, pull_request
from tests.inbox.test_items import run_state, waits
from tests.web.test_aim_and_drafts import update


@pytest.fixture
def resting(api, user):
    return lambda: {item["title"]: item["rest"] for item in api(user).get("inbox", resting=True)["results"]}


@pytest.mark.parametrize(
    ("unfolded", "pinned", "limit", "expected"),
    [
        ("", "", None, "a1 b1 a2 a3 +2 b2"),
        ("a", "", None, "a1 b1 a2 a3 +2 a4 a5 b2"),
        ("", "a5", None, "a1 b1 a2 a3 +1 a5 b2"),
        ("", "a4 a5", None, "a1 b1 a2 a3 a4 a5 b2"),
        ("", "", 3, "a1 b1 a2 cut 4"),
        ("", "b2", 3, "a1 b1 a2 b2 cut 3"),
    ],
)
def test_an_agents_fourth_item_and_later_fold_under_its_third(unfolded, pinned, limit, expected):
    items = [
        Item(id=name, kind="halt", agent=name[0], title="", since=datetime(2030, 1, day, tzinfo=UTC))
        for day, name in enumerate(["a1", "b1", "a2", "a3", "b2", "a4", "a5"], 1)
    ]
    shown, folds, cut = arrange(items, unfolded=unfolded.split(), pinned=pinned.split(), limit=limit)
    words = [f"{item.id} +{folds[item.id].size}" if item.id in folds else item.id for item in shown]
    assert " ".join([*words, *([f"cut {cut}"] if cut else [])]) == expected


def test_the_keyboard_alone_replies_snoozes_dismisses_and_undoes(open_page, user, agent, resting):
    for what in "ABCDE":
        write_board(agent, tasks=[{"key": what, "title": "T", "waiting": [{"on": "operator", "what": what}]}])
    run_state(agent, RunState.IDLE)
    page = open_page(user, "/", timezone_id="Asia/Kathmandu", locale="en-GB")
    titles, outcome = page.locator("#items h2"), page.locator("#outcome")

    def shows(letters):
        expect(titles).to_have_text([f"Waiting {letter}" for letter in letters])
        expect(page.locator("[data-settling]")).to_have_count(0)

    page.keyboard.press("?")
    expect(page.locator("#keys")).to_contain_text("Snooze")
    page.keyboard.press("Escape")
    shows("ABC")
    page.keyboard.type("rjust do it")  # No item is chosen, so this reply has nowhere to go.
    expect(page.locator("#paused")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.type("jjjj\n")
    shows("ABCDE")

    page.keyboard.type("kkkrIn the vault\n")
    expect(page.locator("#items > :first-child")).to_contain_text("Reply sent")
    with tenant_scope(user.tenant_id):
        notices.mark_delivered(agent, notices.undelivered(agent).ids)
    expect(page.locator("#items > :first-child")).to_contain_text("Reply delivered")
    page.keyboard.press("Escape")
    page.keyboard.type("j")
    shows("BCDE")

    page.keyboard.type("s4")
    expect(outcome).to_contain_text(re.compile(r"Snoozed “B”\s+until .*\b0?9:00"))
    until = datetime.fromisoformat(resting()["B"]["until"]).astimezone(ZoneInfo("Asia/Kathmandu"))
    assert (until.weekday(), until.time()) == (0, time(9))
    shows("CDE")

    page.keyboard.type("jxjxjd")
    expect(outcome).to_contain_text("Dismissed 2 items")
    shows("E")
    expect(page).to_have_title("(1) Inbox · Compass")
    page.keyboard.type("u")
    shows("CDE")

    page.keyboard.type("gr")
    shows("AB")
    page.wait_for_selector("body[data-live]")
    page.keyboard.type("jje")
    expect(outcome).to_contain_text("Restored “B”")
    assert set(resting()) == {"A"}


def test_on_a_phone_a_chosen_item_has_large_buttons_and_a_snoozed_ask_keeps_its_draft(
    open_page, api, user, agent, resting
):
    ask_id = api(agent).post("asks", {"questions": [{"text": "Why?"}]})["id"]
    waits(agent, {"what": "A key"})
    page = open_page(user, "/", is_mobile=True, has_touch=True, viewport={"width": 390, "height": 800})
    ask, wait = page.locator("[data-kind=ask]"), page.locator("[data-kind=waiting]")
    expect(page.get_by_role("button", name="Snooze")).to_have_count(0)

    wait.get_by_role("button", name="Actions").tap()
    for button in wait.locator(".toolbar .button").all():
        assert min(button.bounding_box()[side] for side in ("width", "height")) >= 44
    hit_while_settling = """(item) => {
        item.dataset.settling = "";
        const { x, y } = item.querySelector("[data-snooze]").getBoundingClientRect();
        const hit = document.elementFromPoint(x + 5, y + 5);
        delete item.dataset.settling;
        return hit.className;
    }"""
    assert wait.evaluate(hit_while_settling) == "toolbar"
    wait.get_by_role("button", name="Reply").tap()
    page.keyboard.type("One\nTwo")
    wait.get_by_role("button", name="Send").tap()
    expect(wait).to_contain_text("Reply sent")

    ask.get_by_label("Answer in your own words").fill("Half")
    ask.get_by_role("button", name="Actions").tap()
    ask.get_by_role("button", name="Snooze").tap()
    page.get_by_label("Another time").fill(f"{datetime.now(UTC).year + 1}-01-01T12:00")
    page.locator("#snooze").get_by_role("button", name="Snooze").tap()
    expect(page.get_by_text("Nothing waits on you")).to_be_visible()
    assert {title: rest["reason"] for title, rest in resting().items()} == {"A key": "replied", "Why?": "snoozed"}
    api(user).post("inbox/restore", {"id": f"ask-{ask_id}"})
    update(page)
    expect(ask.get_by_label("Answer in your own words")).to_have_value("Half")


def test_the_team_tab_offers_a_teammates_asks_and_no_reply(api, visitor, tenant, user, agent):
    teammate = UserFactory(tenant=tenant)
    api(agent).post("asks", {"questions": [{"text": "Which lock?"}]})
    write_board(AgentFactory(owner=teammate))
    assert "tab=team" not in visitor(teammate).get("/").text
    api(user).put("me/teammates", {"users": [teammate.handle]})
    own, team = (visitor(teammate).get(path).text for path in ("/", "/?tab=team"))
    assert ["Which lock?" in own, "tab=team" in own] == [False, True]
    assert ["Which lock?" in team, "data-answer" in team, "/do/inbox/reply" in team] == [True, True, False]


def test_an_item_that_has_left_is_drawn_only_for_the_user_who_saw_it(visitor, tenant, tenant_admin, user, agent):
    grant(user)
    pull_request(tenant, owner=agent)
    page = visitor(user).get("/").text
    assert 'href="/pull-requests/acme/api/7#merge"' in page
    headers = {"Compass-Last-Seen": "x,:," + re.search('data-last-seen="(.*?)"', page)[1]}
    pull_request(tenant, gate="merged")
    assert "acme/api#7 is now: merged" in visitor(user).request("GET", "/", headers=headers).text
    assert "A change" not in visitor(tenant_admin).request("GET", "/", headers=headers).text
