from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from compass.agent import prompts
from compass.approvals.models import Approval
from tests.approvals.hooks import command, questions
from tests.factories import AgentFactory
from tests.web.accessibility import violations
from tests.web.keyboard import confirm


def test_prompts_are_decided_by_keyboard_and_never_by_one_key(open_page, user, prompted):
    def choose(hook):
        item = page.locator(f"#permission-{hook.approval.pk}:not([data-settling])")
        item.focus()
        return item

    def outcome(hook):
        return hook.wait(20)

    contents = [
        command("echo '<b>\u202e</b>'"),
        prompts.patch("/src/a.py", "@@ -1 +1 @@\n-old\n+new\n", {}),
        questions(),
        prompts.plan("# Plan\n[Tidy up](https://a.example/delete)", {}),
        command("x" * (prompts.MAX_LENGTH + 1)),
    ]
    allowed, denied, answered, lost, long = [prompted(each, of=AgentFactory(owner=user)) for each in contents]
    Approval.objects.update(heard_at=timezone.now() + timedelta(hours=1))  # As if their hooks kept calling.
    page = open_page(user, "/")
    expect(choose(allowed).locator("pre")).to_have_text("echo '<b>U+202E</b>'")
    expect(choose(lost)).to_contain_text("https://a.example/delete")
    expect(choose(long).get_by_role("button", name="Allow")).to_have_count(0)
    long.close()
    expect(page.locator(".approval")).to_have_count(4)
    assert violations(page) == []

    for key in ("Enter", "Control+Enter", "a"):
        choose(allowed).get_by_role("button", name="Allow").focus()
        page.keyboard.press(key)
        expect(page.get_by_role("alertdialog")).to_contain_text("run a command, this once?")
        page.keyboard.press("Enter")
    assert allowed.approval.state == "open"
    page.keyboard.press("a")
    confirm(page)
    assert outcome(allowed)["state"] == "allowed"

    choose(denied)
    page.keyboard.type("nUse a constant\n")
    assert outcome(denied)["message"] == "Use a constant"

    choose(answered)
    page.keyboard.type("2\n12\n")
    assert [each["options"] for each in outcome(answered)["answers"]] == [[1], [0, 1]]

    item = choose(lost)
    page.keyboard.type("nNot yet")
    lost.close()
    expect(item).to_contain_text("answered in its terminal")
    expect(item.get_by_role("textbox", name="denial")).to_have_value("Not yet")

    page.get_by_role("switch", name="I am away").press("Space")
    expect(page.get_by_role("switch", name="I am away")).to_be_checked()
    assert prompted(dialog="hidden").opened["state"] == "open"
