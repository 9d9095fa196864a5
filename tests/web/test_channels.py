"""A channel's topics, members and asks, and the first steps that an empty inbox shows."""

import re

from playwright.sync_api import expect

from tests.asks.samples import ask
from tests.factories import AgentFactory, ChannelFactory
from tests.forge.factories import subscribe
from tests.web.keyboard import confirm

PHONE = {"is_mobile": True, "has_touch": True, "viewport": {"width": 390, "height": 800}}


def topics_in(page):
    return re.findall(r'\?topic=([^"]+)"', page.text)


def test_every_topic_can_be_reached_and_searched(visitor, api, user, agent, tenant_admin):
    for name in ["Straße", *(f"t{number}" for number in range(52))]:
        api(agent).post("channels/mira/messages", {"topic": name, "text": "x"})
    person = visitor(user)
    assert "/channels/mira/topics" in person.get("/channels/mira").text
    first = person.get("/channels/mira/topics")
    rest = person.get("/channels/mira/topics", cursor=re.search(r'cursor=([^"]+)">Older', first.text)[1])
    assert len({*topics_in(first), *topics_in(rest)}) == 53
    assert re.search(r'title="Straße" aria-current', person.get("/channels/mira", topic="STRASSE").text)

    assert topics_in(person.get("/channels/mira/topics", q=" T5 ")) == ["t51", "t50", "t5"]
    assert topics_in(person.get("/search", q="T5")) == ["t5", "t51", "t50"]
    assert topics_in(person.get("/search", q="#mira strass")) == ["Stra%C3%9Fe"]
    assert topics_in(person.get("/search", q="mira")) == topics_in(visitor(tenant_admin).get("/search", q="t5")) == []


def test_the_first_steps_go_once_there_is_an_agent(visitor, api, user):
    person = visitor(user)
    assert "Connect your first agent" in person.get("/").text
    made_by_command = AgentFactory(owner=user, handle="mira")
    assert "is connected" not in person.get("/").text + person.get("/connect").text
    api(made_by_command).patch("boards/me", {})
    page = person.get("/").text
    assert ("Connect your first agent" in page, "@mira is connected" in page) == (False, True)
    api(user).patch("agents/mira", {"retired": True})
    assert "Connect your first agent" not in person.get("/").text


def test_an_ask_between_agents_says_whose_it_is_and_their_owner_can_answer_it(visitor, api, user, agent):
    AgentFactory(owner=user, handle="noor")
    asked, person = ask(api(agent), to="noor"), visitor(user)
    assert 'href="/channels/mira+noor"' in person.get("/channels/noor").text
    assert "mira and noor" in person.get("/channels").text
    page = person.get("/channels/mira+noor").text
    assert ["asks @noor" in page, "Answer for @noor" in page, "Handles to add" in page] == [True, True, False]
    person.post(f"/do/asks/{asked['id']}/answer", {"text-0": "Mine"})
    assert "by @ada, asked of @noor" in person.get("/channels/mira+noor").text


def test_a_channel_on_a_phone(open_page, api, tenant, user, agent):
    subscribe(tenant, "acme/api")
    asker = AgentFactory(owner=user, handle="payments-reconciliation-worker-7")
    ChannelFactory(creator=user, name="core", members=[user, agent, asker])
    question = {"text": "Which first?", "options": ["acme/api#7", "Neither"]}
    asked = ask(api(asker), question, channel="core", topic="A topic with a name that is far too long for one line")
    page = open_page(user, "/channels/core", **PHONE)

    def is_whole(locator):
        return locator.evaluate("(each) => each.scrollWidth <= each.clientWidth")

    option = page.get_by_role("radio", name="acme/api#7")
    page.get_by_text("acme/api#7").tap()
    expect(option).to_be_checked()
    assert len(page.context.pages) == 1
    expect(page.get_by_role("link", name="Open acme/api#7")).to_have_attribute("href", re.compile("/acme/api/"))
    page.get_by_text("Neither").tap()
    page.get_by_text("Neither").tap()
    expect(page.locator(".ask :checked")).to_have_count(0)
    assert page.evaluate("localStorage.length") == 0
    assert is_whole(page.locator(".post > header b"))
    controls = page.locator("main :is(textarea, input:not([type=radio]), .option, .primary):visible").all()
    assert min(each.bounding_box()["height"] for each in controls) >= 44

    page.locator("#members summary").tap()
    page.get_by_label("Handles to add").fill("half-typed")
    page.get_by_role("button", name="Remove @mira").tap()
    expect(page.locator("#members summary")).to_have_text("private, 2 members")
    expect(page.get_by_label("Handles to add")).to_have_value("half-typed")

    page.get_by_label("Message", exact=True).fill("@mira are you there?")
    page.get_by_role("button", name="Send").press("Enter")
    expect(page.locator("#composer output")).to_contain_text("@mira was not told")

    page.goto("/")
    assert is_whole(page.locator(f"#ask-{asked['id']}").get_by_role("link", name=f"@{asker}"))
    page.goto("/channels/core")
    page.get_by_role("button", name="Withdraw").tap()
    assert api(user).get(f"asks/{asked['id']}")["state"] == "open"
    confirm(page)
    expect(page.locator(".ask")).to_contain_text("withdrawn by @ada")
