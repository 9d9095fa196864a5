"""Mirroring as a person meets it: a real server and worker, the fakes, and Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db.models.functions import Now
from playwright.sync_api import expect

from mirroring.models import Mirror
from tests.support.clients import eventually
from tests.support.tasks import run_held
from tests.web.console import forget_refusal
from tests.web.keyboard import confirm

QUESTION = {"text": "Which lock?", "options": ["Row lock", "Advisory lock"]}


def test_an_answer_in_the_browser_reaches_the_agent_and_the_same_comment(server, forge, open_page, tools, user, agent):
    page, client = open_page(user, "/channels/mira"), tools(agent, server.url)
    client.call_with_official_client("comms_post_ask", questions=[QUESTION], ref=forge.ref)
    expect(page.locator(".ask")).to_contain_text(f"Your answer will be published on {forge.ref}")
    expect(page.get_by_role("link", name="comment")).to_be_visible()
    (comment,) = forge.comments

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.call, "comms_wait_for_answer", ask_id=Mirror.objects.get().ask_id)
        page.get_by_label("Advisory lock").check()
        page.get_by_label("Answer in your own words").fill("It needs no row.")
        page.get_by_role("button", name="Answer").click()
        assert "It needs no row." in waiting.result()

    eventually(lambda: "It needs no row." in comment.body)
    assert list(forge.comments) == [comment]
    expect(open_page(user, "/agents/mira").locator("#asks")).to_contain_text("mirrored")


def test_an_ask_and_a_topic_are_mirrored_moved_and_cancelled_by_a_click(server, on_github, open_page, api, user, agent):
    on_github.set_mode("off")
    api(agent).post("asks", {"questions": [QUESTION], "ref": on_github.ref, "topic": "locks"})
    page = open_page(user, "/channels/mira?topic=Locks")
    ask = page.locator(".ask")
    ask.get_by_text("Mirror to issue").click()
    expect(ask.get_by_label("Issue or pull request")).to_have_value(on_github.ref)
    expect(ask).to_contain_text("Everyone who can see that issue will be able to read it")
    ask.get_by_role("button", name="Publish").click()
    expect(ask.locator(".problem")).to_contain_text("acme/api")
    forget_refusal(page, 422)
    on_github.set_mode("manual")
    ask.get_by_role("button", name="Publish").click()
    expect(ask).to_contain_text("mirrored")

    on_github.new_issue()
    heading = page.locator("main > .heading")
    heading.get_by_text("Mirror to issue").click()
    heading.get_by_label("Issue or pull request").fill(f" {on_github.ref.upper()}")
    page.keyboard.press("Enter")
    expect(heading).to_contain_text("mirrored")
    assert "Which lock?" in on_github.bodies[0]

    wrong = on_github.comments
    on_github.new_issue()
    heading.get_by_text("Move or cancel").click()
    heading.get_by_label("Move from").fill(on_github.ref)
    heading.get_by_role("button", name="Move").click()
    eventually(lambda: (len(wrong), len(on_github.comments)) == (0, 1))
    expect(heading.locator(".mirror")).to_have_text([re.compile(f"mirrored.*{on_github.ref}")])
    heading.get_by_text("Move or cancel").focus()
    for key in ("Enter", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    confirm(page)
    expect(heading.locator(".mirror")).to_have_count(0)
    assert on_github.comments == []


@pytest.mark.slow
def test_a_failed_mirror_says_why_and_is_retried(on_github, request, api, user, agent):
    api(agent).post("asks", {"questions": [QUESTION], "ref": on_github.ref})
    Mirror.objects.update(state="failed", error="GitHub answered 502.", due_at="2999-01-01T00:00Z", stuck_since=Now())
    page = request.getfixturevalue("open_page")(user, "/")
    expect(page.locator(".ask")).to_contain_text("GitHub answered 502.")
    item = page.locator("[data-kind=mirror]")
    item.get_by_text("Move or cancel").click()
    item.get_by_label("Move from").fill("acme/api#")
    item.get_by_role("button", name="Retry").click()
    expect(page.locator(".ask")).to_contain_text("mirrored")
    expect(item).to_contain_text("no longer needs you")
    expect(item.get_by_label("Move from")).to_have_value("acme/api#")
    item.get_by_role("button", name="Discard").click()
    expect(item).to_have_count(0)


def test_a_board_write_drives_a_failed_mirror_again(on_github, api, tenant, agent):
    api(agent).post("asks", {"questions": [QUESTION], "ref": on_github.ref})
    Mirror.objects.update(state="failed", due_at="2999-01-01T00:00Z")
    run_held()
    assert on_github.bodies == []
    api(agent).patch("boards/me", {})
    run_held()
    assert len(on_github.bodies) == 1
