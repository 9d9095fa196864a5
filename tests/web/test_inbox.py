import pytest
from playwright.sync_api import expect

from tests.factories import AgentFactory, write_board
from tests.forge.factories import pull_request
from tests.web.console import forget_refusal
from tests.web.keyboard import confirm

LOCKING = {"header": "Locking", "text": "Which lock?", "options": ["Row", "Advisory"], "recommended": 1}


@pytest.fixture
def ask(api, agent):
    return lambda *questions, **fields: api(agent).post("asks", {"questions": questions or [LOCKING], **fields})["id"]


@pytest.fixture
def answers(api, user):
    return lambda ask_id: [(each["options"], each["text"]) for each in api(user).get(f"asks/{ask_id}")["answers"]]


def test_the_keyboard_alone_clears_five_asks(open_page, user, ask, answers):
    several = {"text": "Which?", "options": ["A", "B", "C"], "allow_multiple": True}
    ids = [ask(), ask(several), ask({"text": "Why?"}), ask(LOCKING, several), ask(topic="again")]
    page = open_page(user, "/?unfold=mira")
    expect(page).to_have_title("(5) Inbox · Compass")
    expect(page.locator(".option", has_text="recommended").first).to_contain_text("Advisory")

    page.keyboard.type("j2\n" + "13\n" + "tIt is 1 less\n" + "1\n2\n" + "12tsimpler\n")

    expect(page.get_by_text("Nothing waits on you")).to_be_visible()
    expect(page).to_have_title("Inbox · Compass")
    assert list(map(answers, ids)) == [
        [([1], "")],
        [([0, 2], "")],
        [([], "It is 1 less")],
        [([0], ""), ([1], "")],
        [([1], "simpler")],
    ]


def test_an_empty_answer_is_not_sent(open_page, user, ask):
    ask()
    page = open_page(user, "/")
    page.keyboard.type("j\n")
    expect(page.locator("[data-answer] output")).to_have_text("Pick an option, or write an answer.")
    forget_refusal(page, 400)


def test_an_update_keeps_typed_text_choices_focus_and_scroll(open_page, api, user, agent, ask):
    first, *_, last = [ask(topic=str(number)) for number in range(8)]
    page = open_page(user, "/?unfold=mira")
    item = page.locator(f"#ask-{last}")
    item.get_by_label("Row").check()
    item.get_by_text("Mirror to issue").click()
    item.get_by_label("Issue or pull request").fill("ENG-1")
    item.locator("fieldset textarea").focus()
    page.keyboard.type("half a tho")
    page.keyboard.press("ArrowLeft")
    top = item.bounding_box()["y"]
    assert page.evaluate("scrollY") > 500

    write_board(AgentFactory(owner=user), halt={"kind": "blocked", "reason": "Newly stuck"})
    api(agent).post(f"asks/{first}/withdraw")
    expect(page.locator(f"#ask-{first}")).to_have_count(0)
    expect(page.locator("main")).to_contain_text("Newly stuck")

    assert item.bounding_box()["y"] == pytest.approx(top, abs=2)
    page.keyboard.type("!")
    expect(item.locator("fieldset textarea")).to_have_value("half a th!o")
    expect(item.get_by_label("Row")).to_be_checked()
    expect(item.get_by_label("Issue or pull request")).to_be_visible()
    expect(item.get_by_label("Issue or pull request")).to_have_value("ENG-1")


def test_an_ask_whose_ref_has_merged_is_marked_and_can_be_withdrawn(open_page, tenant, tenant_admin, api):
    agent = AgentFactory(owner=tenant_admin)
    api(agent).post("asks", {"questions": [LOCKING], "ref": "acme/api#7"})
    page = open_page(tenant_admin, "/")
    pull_request(tenant, gate="merged")
    expect(page.locator("main")).to_contain_text("acme/api#7 has since been merged")
    withdraw = page.locator("main").get_by_role("button", name="Withdraw")
    withdraw.click()
    page.keyboard.press("Enter")
    withdraw.press("Enter")
    page.keyboard.type("say yes")
    expect(page.locator("#paused")).to_be_visible()

    withdraw.click()
    page.locator("main h2").evaluate("(title) => title.append('changed')")
    confirm(page)
    expect(page.locator("#confirm")).to_contain_text("Nothing was done")
    assert len(api(agent).get("asks?state=open")["results"]) == 1
    page.keyboard.press("Escape")
    withdraw.click()
    confirm(page)
    expect(page.get_by_text("Nothing waits on you")).to_be_visible()
