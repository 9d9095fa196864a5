import json
import os

import pytest

from compass.agent.disclosure import disclose
from tests.agent.loopback import Response
from tests.agent.relay import NONSENSE


@pytest.fixture(autouse=True)
def connected(machine, relay, agent):
    machine.connect("claude", relay.url, agent.token)
    machine.command = [str(machine.installed)]


def test_the_reply_is_printed_and_only_then_are_its_notices_confirmed(machine, agent, tell):
    tell("Use row locks.")

    assert "Use row locks." in str(machine.hook("claude", "UserPromptSubmit"))
    assert agent.notices.count() == 0


def test_notices_are_not_confirmed_when_the_harness_has_stopped_reading(machine, relay, agent, tell):
    tell("Use row locks.")
    with machine.start("hook", "claude") as hook:
        hook.stdout.close()
        hook.stdin.write(json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "s1"}))
        hook.stdin.close()

    assert hook.returncode == 0
    assert (len(relay.sent("hooks")), agent.notices.count()) == (1, 1)


def test_a_failed_confirmation_does_not_spoil_the_reply(machine, relay, tell):
    tell("Use row locks.")
    relay.faults["notices/confirm"] = relay.hang

    assert "Use row locks." in str(machine.hook("claude", "UserPromptSubmit"))


@pytest.mark.parametrize(
    "answer",
    [
        NONSENSE,
        Response("<html>Bad gateway</html>", 502, "text/html"),
        Response([]),
        Response({"decision": "block"}),
        Response({"reply": "block", "notices": [], "idle": False}),
        Response({"code": "unavailable", "detail": "The database is away."}, 503),
    ],
)
def test_after_nonsense_the_hook_prints_nothing_and_leaves_the_server_alone(machine, relay, answer):
    relay.faults["hooks"] = answer

    assert [machine.hook("claude", "Stop"), machine.hook("claude", "Stop")] == [{}, {}]
    assert len(relay.sent("hooks")) == 1


def test_hooks_resume_a_while_after_the_server_was_stopped(machine, relay):
    relay.stop()
    assert machine.hook("claude", "SessionStart") == {}

    relay.start()
    assert machine.hook("claude", "SessionStart") == {}
    [note] = (machine.home / ".compass-agent/notes").glob("failure-*")
    os.utime(note, (0, 0))
    assert "You are @mira." in str(machine.hook("claude", "SessionStart"))


def test_one_agents_revoked_token_does_not_silence_the_others(machine, relay, enrolment_key, api, user):
    web = machine.repository("web")
    machine.connect("claude", relay.url, enrolment_key, cwd=web)
    api(user).patch("agents/mira", {"retired": True})

    assert "@mira is retired" in str(machine.hook("claude", "SessionStart"))
    assert "You are @web." in str(machine.hook("claude", "SessionStart", cwd=web, session_id="s2"))


@pytest.mark.parametrize("stdin", ["", "not json", "[]", "null", "{}", '{"hook_event_name": 1, "session_id": []}'])
def test_bad_input_is_not_sent(machine, relay, stdin):
    done = machine.run("hook", "claude", stdin=stdin)

    assert (done.returncode, done.stdout, done.stderr, relay.sent("hooks")) == (0, "{}\n", "", [])


def test_a_stdin_that_stays_open_does_not_hold_the_agent(machine):
    with machine.start("hook", "claude") as hook:
        assert (hook.stdout.read(), hook.wait()) == ("{}\n", 0)


def test_cursor_running_claudes_hooks_is_ignored(machine, relay):
    assert machine.hook("claude", "Stop", cursor_version="2.1") == {}
    assert relay.sent("hooks") == []


def test_no_prompt_tool_input_or_path_is_sent(machine, relay):
    machine.hook("claude", "PostToolUse", tool_name="Agent", prompt="SECRET", tool_input={"prompt": "SECRET"})

    [request] = relay.sent("hooks")
    assert "SECRET" not in repr(request)
    assert str(machine.root) not in repr(request)


def test_only_a_spawning_tools_description_is_a_subagents():
    event = {"tool_input": {"description": "Review\0 \ud83d" + "locks" * 100}}

    assert disclose("claude", event | {"tool_name": "Bash"}) == {"tool_name": "Bash"}
    assert disclose("claude", event | {"tool_name": "Agent"})["child_description"] == ("Review " + "locks" * 39)[:198]
