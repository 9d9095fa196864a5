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
def start_waiter(machine):
    started = []

    def start(harness):
        started.append(waiter := machine.start("wait", harness))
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


def test_only_claudes_newest_waiter_wakes_it(machine, agent, tell, start_waiter):
    machine.hook("claude", "Stop")
    older, newer = start_waiter("claude"), start_waiter("claude")

    tell("Use row locks.")

    assert (newer.wait(30), "Use row locks." in newer.stderr.read()) == (2, True)
    machine.hook("claude", "SessionEnd")
    assert (older.wait(30), older.stderr.read(), agent.notices.count()) == (0, "", 0)


def test_a_waiter_leaves_when_its_conversation_ends(machine, start_waiter):
    waiter = start_waiter("claude")

    machine.hook("claude", "SessionEnd")

    assert waiter.wait(30) == 0


def test_headless_claude_is_not_kept_waiting(machine):
    assert machine.run("wait", "claude", stdin=STOP, env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}).returncode == 0


@pytest.fixture
def codex_queue(machine):
    """Puts a `codex` on the PATH that saves its arguments in ~/queued."""
    codex = machine.save(
        "bin/codex", '#!/bin/sh\nprintf "%s\\n" "$@" >"$HOME/draft" && mv "$HOME/draft" "$HOME/queued"\n'
    )
    codex.chmod(0o755)
    machine.env["PATH"] = f"{codex.parent}:{machine.env['PATH']}"


def test_codex_is_woken_with_fixed_words_and_that_prompts_hook_brings_the_notice(machine, tell, codex_queue):
    machine.hook("codex", "Stop")

    tell("Use row locks.")

    eventually((machine.home / "queued").exists)
    queued = (machine.home / "queued").read_text().splitlines()
    assert queued == ["queue", "--thread", "s1", "--message", "[Compass] A notice has arrived."]
    assert "Use row locks." in str(machine.hook("codex", "UserPromptSubmit"))


def test_nothing_is_queued_for_codex_after_an_interrupt(machine, tell, codex_queue, start_waiter):
    machine.hook("codex", "UserPromptSubmit")
    waiter = start_waiter("codex")
    tell("Use row locks.")

    machine.hook("codex", "Interrupt")

    assert (waiter.wait(30), (machine.home / "queued").exists()) == (0, False)
    assert "Use row locks." in str(machine.hook("codex", "UserPromptSubmit"))
