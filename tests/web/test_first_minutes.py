import json
import os
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.factories import AgentFactory
from tests.support.fixtures import sign_in_path


def test_the_empty_inbox_leads_to_a_connected_agent(open_page, user, tmp_path):
    home, repository = tmp_path / "home", tmp_path / "checkout-flow"
    home.mkdir(), repository.mkdir()
    scratch = {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}:{os.defpath}", "GIT_CONFIG_NOSYSTEM": "1"}

    def shell(line, stdin=""):
        done = subprocess.run(
            line, shell=True, cwd=repository, env=scratch, input=stdin, text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr

    page = open_page(user, "/")
    page.get_by_text("Codex", exact=True).click()
    assert "connect codex" in page.locator(".copyable code:visible").inner_text()
    page.get_by_text("Claude Code").click()
    shell("git init -q && " + page.locator(".copyable code:visible").inner_text())
    expect(page.get_by_text("The key has reached Compass.")).to_be_visible()

    installed, _waiter = json.loads((home / ".claude/settings.json").read_text())["hooks"]["SessionStart"][0]["hooks"]
    start = {"hook_event_name": "SessionStart", "session_id": "s", "source": "startup", "cwd": str(repository)}
    shell(installed["command"], json.dumps(start))
    expect(page.get_by_text("@checkout-flow is connected.")).to_be_visible()
    assert user.tokens.filter(kind="enrolment").count() == 1


def test_after_a_restart_the_page_says_it_was_offline_and_catches_up(installation, on_the_tests_servers, browser, user):
    server = installation("--only", "web", **on_the_tests_servers).start()
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.url + sign_in_path(user))
        page.wait_for_selector("body[data-live]")
        server.stop()
        expect(page.locator("#offline")).to_be_visible()
        AgentFactory(owner=user, handle="mira")
        server.start()
        expect(page.locator("#tree")).to_contain_text("mira")
        expect(page.locator("#offline")).to_be_hidden()
