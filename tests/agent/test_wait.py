"""Waking an idle agent, against a real server."""

import json

import pytest

from tests.support.clients import eventually

STOP = json.dumps({"hook_event_name": "Stop", "session_id": "s1"})


@pytest.fixture(autouse=True)
def connected(machine, server, agent):
    machine.connect("claude", server.url, agent.token)
    machine.command = [str(machine.installed)]


@pytest.fixture
def claudes_waiter(machine):
    started = []

    def start():
        started.append(waiter := machine.start("wait", "claude"))
        waiter.stdin.write(STOP)
        waiter.stdin.close()
        claim = machine.home / ".compass-agent/notes/waiter-s1"
        eventually(lambda: claim.exists() and claim.read_text() == str(waiter.pid))
        return waiter

    yield start
    for waiter in started:
        with waiter:
            waiter.kill()


def test_wait_prints_a_notice_and_it_is_not_told_again(machine, agent, tell):
    with machine.start("wait") as waiter:
        tell("Use row locks.")
        assert "Use row locks." in waiter.communicate(timeout=30)[0]

    assert (waiter.returncode, agent.notices.count()) == (0, 0)


def test_only_claudes_newest_waiter_wakes_it(machine, agent, tell, claudes_waiter):
    machine.hook("claude", "Stop")
    older, newer = claudes_waiter(), claudes_waiter()

    tell("Use row locks.")

    assert (newer.wait(30), "Use row locks." in newer.stderr.read()) == (2, True)
    machine.hook("claude", "SessionEnd")
    assert (older.wait(30), older.stderr.read(), agent.notices.count()) == (0, "", 0)


def test_a_waiter_leaves_when_its_conversation_ends(machine, claudes_waiter):
    waiter = claudes_waiter()

    machine.hook("claude", "SessionEnd")

    assert waiter.wait(30) == 0


def test_headless_claude_is_not_kept_waiting(machine):
    assert machine.run("wait", "claude", stdin=STOP, env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}).returncode == 0


def test_codex_is_rung_with_compasss_own_words_and_the_notice_rides_on_that_prompt(machine, tell):
    codex = machine.save(
        "bin/codex", '#!/bin/sh\nprintf "%s\\n" "$@" >"$HOME/draft" && mv "$HOME/draft" "$HOME/queued"\n'
    )
    codex.chmod(0o755)
    machine.hook("codex", "Stop", env={"PATH": f"{codex.parent}:{machine.env['PATH']}"})

    tell("Use row locks.")

    eventually((machine.home / "queued").exists)
    queued = (machine.home / "queued").read_text().splitlines()
    assert queued == ["queue", "--thread", "s1", "--message", "[Compass] A notice has arrived."]
    assert "Use row locks." in str(machine.hook("codex", "UserPromptSubmit"))
