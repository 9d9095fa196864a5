from playwright.sync_api import expect

from tests.factories import AgentFactory, write_board
from tests.web.keyboard import confirm


def test_work_is_handed_over_from_the_item_by_keyboard_and_back_from_the_page(open_page, user, agent, conversation):
    AgentFactory(owner=user, handle="noor")
    write_board(agent, tasks=[{"key": "a", "title": "Row locks"}, {"key": "b", "title": "Backfill"}], focus="a")
    conversation(session_id="it's <b>").send("StopFailure", error="rate_limit")
    page = open_page(user, "/")
    item = page.locator("[data-kind=stopped]")
    expect(item.locator("code")).to_have_text("""claude --resume 'it'"'"'s <b>'""")

    page.keyboard.press("j")
    page.keyboard.press("h")
    page.keyboard.type("noor")
    page.keyboard.press("Enter")
    confirm(page)
    expect(page.locator("#outcome")).to_contain_text("Handed from @mira to @noor: 2 tasks.")
    expect(item).to_have_count(0)

    page.goto("/agents/noor")
    page.wait_for_selector("body[data-live]")
    form = page.locator("#hand-over")
    form.get_by_text("Only some tasks").click()
    form.get_by_label("Backfill").check()
    for successor, outcome in [("nobody", "There is no agent"), ("mira", "Handed from @noor to @mira: 1 task.")]:
        form.get_by_role("combobox").fill(successor)
        form.get_by_role("button", name="Hand over").click()
        expect(form.locator("output")).to_contain_text(outcome)
    expect(page.locator("#tasks h2")).to_have_text(["Row locks"])
    page.console_errors.clear()  # The browser logs the refusal's status.
