"""Keys and clicks reach only the item that was chosen, and nothing typed is lost, while the page changes."""

import itertools
import random
import re
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from compass.accounts.presence import RunState
from compass.comms.models import Message
from compass.core.tenancy import tenant_scope
from tests.factories import AgentFactory, write_board
from tests.inbox.test_items import run_state
from tests.support.clients import Visitor, eventually
from tests.support.fixtures import sign_in_path

# Read as shortcuts, this moves to another ask and picks an option there.
SENTENCE = "Start with just 1 for now, ok 2 "


@pytest.fixture
def ask(api, agent):
    question = {"text": "Force-push to main?", "options": ["Yes", "No"]}
    ids = map(str, itertools.count())  # So that none is a repeat.
    return lambda: api(agent).post("asks", {"questions": [question | {"id": next(ids)}]})["id"]


@pytest.fixture
def answer_elsewhere(api, user):
    return lambda ask_id: api(user).post(f"asks/{ask_id}/answer", {"answers": [{"options": [1], "text": "Never"}]})


@pytest.fixture
def outcomes(api, user):
    """The options and text of each ask's answer by its id, or its state if it has no answer."""

    def outcome(ask):
        return (ask["answers"][0]["options"], ask["answers"][0]["text"]) if ask["answers"] else ask["state"]

    return lambda: {ask["id"]: outcome(ask) for ask in api(user).get("asks")["results"]}


def update(page):
    """Returns once the page shows all that has happened so far, and nothing on it is settling."""
    page.evaluate("document.title = 'old'")
    page.evaluate("import('/static/compass/live.js').then(({ refresh }) => void refresh())")
    expect(page).not_to_have_title("old")
    expect(page.locator("[data-settling]")).to_have_count(0)


@pytest.mark.parametrize("seed", [15])
def test_only_the_chosen_ask_changes_and_no_text_is_lost(
    open_page, api, tenant, user, agent, ask, answer_elsewhere, outcomes, seed
):
    chance = random.Random(seed)
    expected, drafts = {ask(): "open" for _ in range(6)}, {}
    page = open_page(user, "/?unfold=mira")

    def still_open():
        return [each for each, outcome in expected.items() if outcome == "open"]

    def settle_elsewhere(ask_id, how):
        if how == "answered":
            answer_elsewhere(ask_id)
        else:
            api(agent).post(f"asks/{ask_id}/withdraw")
        expected[ask_id] = ([1], "Never") if how == "answered" else how

    def stir(chosen):
        """The asks are shuffled by changing how long each has waited. Then one arrives and one leaves."""
        with tenant_scope(tenant.pk):
            for each in still_open():
                posted_at = timezone.now() - timedelta(minutes=chance.uniform(60, 6000))
                Message.objects.filter(pk=each).update(posted_at=posted_at)
        expected[ask()] = "open"
        settle_elsewhere(chance.choice([each for each in still_open() if each != chosen]), "withdrawn")

    for fate in chance.sample(["answered", "withdrawn", "entered", "clicked", "left"], 5):
        chosen, option = chance.choice([each for each in still_open() if each not in drafts]), chance.randrange(2)
        item, cut = page.locator(f"#ask-{chosen}"), chance.randrange(1, 10)
        text = f"{SENTENCE}{chosen}"
        item.locator(".option").nth(option).click()
        page.keyboard.type(f"t{text[:cut]}")
        stir(chosen)
        if fate in ("answered", "withdrawn"):
            settle_elsewhere(chosen, fate)
        page.keyboard.type(text[cut:12], delay=30)
        update(page)
        page.keyboard.type(text[12:])
        expect(item.locator("fieldset textarea")).to_have_value(text)

        if fate in ("entered", "clicked"):
            page.keyboard.press("Enter") if fate == "entered" else item.get_by_role("button", name="Answer").click()
            expected[chosen] = ([option], text)
            expect(item).to_have_count(0)
        elif fate == "left":
            drafts[chosen] = text
        else:
            expect(item).to_contain_text("@ada answered this" if fate == "answered" else "@mira withdrew this")
            page.keyboard.type("\n1\n")
            drafts[chosen] = f"{text}\n1\n"
        assert outcomes() == expected

    page.reload()
    for ask_id, text in drafts.items():
        expect(page.locator(f"#ask-{ask_id} fieldset textarea")).to_have_value(text)
    for ask_id in set(still_open()) - set(drafts):
        expect(page.locator(f"#ask-{ask_id} fieldset textarea")).to_have_value("")
        expect(page.locator(f"#ask-{ask_id} :checked")).to_have_count(0)
    assert outcomes() == expected


@pytest.mark.parametrize("seed", [15])
def test_only_the_chosen_item_is_replied_to_snoozed_or_dismissed(open_page, api, user, seed):
    chance, agents, rests, replies, drafts = random.Random(seed), {}, {}, {}, {}

    def arrive():
        agent = AgentFactory(owner=user)
        write_board(agent, halt={"kind": "blocked"})
        run_state(agent, RunState.IDLE)
        agents[next(item["id"] for item in inbox() if item["agent"] == agent.handle)] = agent

    def inbox(**query):
        return api(user).get("inbox", **query)["results"]

    def untouched():
        return [item["id"] for item in inbox() if item["id"] not in drafts]

    def leave(item_id):
        write_board(agents[item_id], halt={"kind": "done"})

    def stir(chosen):
        """One item arrives and one leaves. One sinks to the end, because its agent goes offline."""
        arrive()
        leaving, sinking = chance.sample([each for each in untouched() if each != chosen], 2)
        leave(leaving)
        run_state(agents[sinking], RunState.ENDED)

    for _ in range(8):
        arrive()
    page = open_page(user, "/")
    for fate in chance.sample(["replied", "gone in mid-reply", "snoozed", "dismissed", "gone before the keys"], 5):
        chosen = chance.choice(untouched())
        item, text = page.locator(f"#{chosen}"), f"{SENTENCE}and dismiss nothing"
        item.locator(".kind").click()
        page.keyboard.type(f"r{text[:9]}" if "repl" in fate else "s" if fate == "snoozed" else "")
        stir(chosen)
        if fate.startswith("gone"):
            leave(chosen)
        update(page)
        page.keyboard.type(f"{text[9:]}\n" if "repl" in fate else "3" if fate == "snoozed" else "dd")

        if fate == "replied":
            expect(item).to_contain_text("Reply sent")
            rests[chosen], replies[chosen] = fate, [text]
        elif fate == "gone in mid-reply":
            expect(item).to_contain_text("no longer waits on you")
            drafts[chosen] = f"{text}\n"
        else:
            expect(item).to_have_count(0)
            rests |= {} if fate.startswith("gone") else {chosen: fate}
        page.keyboard.press("Escape")
        update(page)
        assert {each["id"]: each["rest"]["reason"] for each in inbox(resting=True)} == rests

    page.reload()
    for item_id, text in drafts.items():
        expect(page.locator(f"#{item_id} textarea")).to_have_value(text)
        page.locator(f"#{item_id}").get_by_role("button", name="Discard").click()
        expect(page.locator(f"#{item_id}")).to_have_count(0)
    for item_id, agent in agents.items():
        posted = api(user).get(f"channels/{agent}/messages")["results"]
        assert [message["text"].partition("\n\n")[2] for message in posted] == replies.get(item_id, [])


def test_keys_choose_nothing_once_their_item_or_field_is_gone(open_page, user, agent, ask, outcomes):
    write_board(agent, tasks=[{"key": "a", "title": "A", "waiting": [{"on": "operator", "what": "A key"}]}])
    only = ask()
    page = open_page(user, "/")
    page.keyboard.type("1\nj")
    expect(page.locator("[data-kind=waiting]")).to_be_focused()
    write_board(agent, tasks=[{"key": "a", "title": "A", "state": "done", "waiting": []}])
    expect(page.locator("[data-kind=waiting]")).to_have_count(0)
    update(page)
    page.keyboard.type(f"1\nt{SENTENCE}\n")
    expect(page.locator("#paused")).to_be_visible()

    page.locator("fieldset textarea").click()
    page.locator("fieldset textarea").evaluate("(field) => field.remove()")
    page.keyboard.type(f"{SENTENCE}\n")
    expect(page.locator("main :checked")).to_have_count(0)
    assert outcomes() == {only: "open"}
    page.keyboard.press("Escape")
    page.keyboard.type("j2\n")
    eventually(lambda: outcomes() == {only: ([1], "")})


def test_an_ask_stays_under_the_pointer_and_a_new_one_ignores_keys_and_clicks(open_page, user, ask, answer_elsewhere):
    first, second = ask(), ask()
    page = open_page(user, "/", viewport={"width": 1280, "height": 1000})
    pointed = page.locator(f"#ask-{second}")
    pointed.hover()
    place = pointed.bounding_box()
    answer_elsewhere(first)
    expect(page.locator(f"#ask-{first}")).to_have_count(0)
    assert pointed.bounding_box() == pytest.approx(place, abs=1)

    update(page)
    # Stops the half second from passing, however slow the machine is.
    page.evaluate("""() => {
        const [now, later] = [performance.now(), setTimeout];
        performance.now = () => now;
        window.setTimeout = (run, ...rest) => String(run).includes("settling") ? 0 : later(run, ...rest);
    }""")
    new = page.locator(f"#ask-{ask()}")
    new.locator(".option").first.click(force=True)
    page.keyboard.type("j1")
    new.focus()
    page.keyboard.type("1")
    expect(new).to_be_focused()
    expect(page.locator("main :checked")).to_have_count(0)


def test_a_draft_returns_to_its_own_ask_after_back_and_is_discarded(open_page, user, ask, answer_elsewhere):
    first, second, third = ask(), ask(), ask()
    page = open_page(user, "/")
    page.keyboard.type("jj1tMine")
    page.goto("/fleet")
    answer_elsewhere(first)
    page.go_back()
    item = page.locator(f"#ask-{second}")
    expect(item.locator("fieldset textarea")).to_have_value("Mine")
    expect(item.get_by_label("Yes")).to_be_checked()
    expect(page.locator(f"#ask-{third} fieldset textarea")).to_have_value("")
    expect(page.locator("main :checked")).to_have_count(1)

    answer_elsewhere(second)
    expect(item.locator(".answer")).to_contain_text("Never")
    item.get_by_role("button", name="Discard").click()
    expect(item).to_have_count(0)
    assert page.evaluate("localStorage.length") == 0


def test_an_ask_in_a_busy_channel_keeps_its_draft_and_shows_the_real_answer(
    open_page, api, user, agent, ask, answer_elsewhere
):
    ask_id = ask()
    page = open_page(user, "/channels/mira")
    page.keyboard.type("j1tHalf")
    for number in range(51):
        api(agent).post("channels/mira/messages", {"text": f"Message {number}"})
    answer_elsewhere(ask_id)
    item = page.locator(f"#message-{ask_id}")
    expect(item).to_contain_text("by @ada")
    page.keyboard.type(" done")
    expect(item.locator("textarea")).to_have_value("Half done")
    expect(item.locator("textarea")).to_be_in_viewport()
    expect(item.locator(".option:has(:checked)")).to_have_text("No")


def test_a_draft_outlasts_a_lapsed_sign_in_but_not_signing_out(open_page, user, agent):
    page = open_page(user, "/channels/mira")
    page.get_by_label("Message", exact=True).fill("Half a thought")
    page.context.clear_cookies()
    page.reload()
    expect(page).to_have_url(re.compile(r"/sign-in\?next=/channels/mira"))
    page.goto(sign_in_path(user))
    expect(page.get_by_label("Message", exact=True)).to_have_value("Half a thought")
    page.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url(re.compile("/sign-in"))
    assert page.evaluate("localStorage.length") == 0


def test_secrets_are_not_stored(open_page, user):
    page = open_page(user, "/settings/password")
    page.get_by_label("New password").fill("a long enough phrase")
    page.goto("/settings/notifications")
    page.get_by_label("Address").fill("tgram://TOKEN/CHAT")
    assert page.evaluate("localStorage.length") == 0


def test_what_is_typed_while_a_message_is_sent_stays_with_the_topic(open_page, user, agent):
    page, held = open_page(user, "/channels/mira", routed=True), []
    page.route("**/post", lambda route: held.append(route))
    page.get_by_label("Topic", exact=True).fill("Plan")
    message = page.get_by_label("Message", exact=True)
    message.fill("First.")
    page.keyboard.press("Control+Enter")
    page.keyboard.type("Sec")
    eventually(lambda: page.wait_for_timeout(10) or held)
    held[0].continue_()
    expect(message).to_have_value("Sec")
    page.keyboard.type("ond.")
    expect(message).to_have_value("Second.")
    expect(page.get_by_label("Topic", exact=True)).to_have_value("Plan")


def test_return_makes_a_new_line_on_a_phone(open_page, user, ask, outcomes):
    only = ask()
    page = open_page(user, "/", is_mobile=True, has_touch=True, viewport={"width": 390, "height": 800})
    page.locator("fieldset textarea").tap()
    page.keyboard.type("One\nTwo")
    page.get_by_role("button", name="Answer").tap()
    eventually(lambda: outcomes() == {only: ([], "One\nTwo")})


def test_a_page_cannot_keep_an_ask_that_its_user_may_not_read(visitor, user, tenant_admin, ask, answer_elsewhere):
    answer_elsewhere(ask_id := ask())
    keep = {"Compass-Keep": f"x,{'9' * 30},{ask_id}"}
    assert "Force-push" in visitor(user).request("GET", "/", headers=keep).text
    assert "Force-push" not in visitor(tenant_admin).request("GET", "/", headers=keep).text


def test_signing_in_after_a_lapsed_post_does_not_lead_back_to_it(application):
    stranger = Visitor()
    stranger.get("/sign-in")
    assert stranger.post("/sign-out").headers["Location"] == "/sign-in"
