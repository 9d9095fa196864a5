import json
import os

import pytest

from compass.agent.disclosure import disclose
from tests.agent.loopback import Response
from tests.agent.stand_in import KEY, TOKEN, error, hook_answer

BLOCK = {"decision": "block", "reason": "[Compass] Update the board."}


@pytest.fixture(autouse=True)
def connected(machine, stand_in):
    machine.connect("claude", stand_in.url, TOKEN)
    machine.command = [str(machine.installed)]


def test_the_reply_is_printed_and_only_then_are_its_notices_confirmed(machine, stand_in):
    stand_in.routes["hooks"] = hook_answer(BLOCK, notices=[7, 9])

    assert machine.hook("claude", "Stop") == BLOCK
    assert [request.body for request in stand_in.sent("notices/confirm")] == [{"notices": [7, 9]}]


def test_notices_are_not_confirmed_when_the_harness_has_stopped_reading(machine, stand_in):
    stand_in.routes["hooks"] = hook_answer(BLOCK, notices=[7])
    with machine.start("hook", "claude") as hook:
        hook.stdout.close()
        hook.stdin.write(json.dumps({"hook_event_name": "Stop", "session_id": "s1"}))
        hook.stdin.close()

    assert hook.returncode == 0
    assert (len(stand_in.sent("hooks")), stand_in.sent("notices")) == (1, [])


def test_a_failed_confirmation_does_not_spoil_the_reply(machine, stand_in):
    stand_in.routes |= {"hooks": hook_answer(BLOCK, notices=[7]), "notices/confirm": stand_in.hang}

    assert machine.hook("claude", "Stop") == BLOCK


@pytest.mark.parametrize(
    "answer",
    [
        Response("<html>Sign in</html>", 200, "text/html"),
        Response("<html>Bad gateway</html>", 502, "text/html"),
        Response([]),
        Response({"decision": "block"}),
        Response({"reply": "block", "notices": [], "idle": False}),
        error(503, "unavailable", "The database is away."),
    ],
)
def test_after_nonsense_the_hook_prints_nothing_and_leaves_the_server_alone(machine, stand_in, answer):
    stand_in.routes["hooks"] = answer

    assert [machine.hook("claude", "Stop"), machine.hook("claude", "Stop")] == [{}, {}]
    assert len(stand_in.sent("hooks")) == 1


def test_hooks_resume_a_while_after_the_server_was_stopped(machine, stand_in):
    stand_in.routes["hooks"] = hook_answer(BLOCK)
    stand_in.stop()
    assert machine.hook("claude", "Stop") == {}

    stand_in.start()
    assert machine.hook("claude", "Stop") == {}
    [note] = (machine.home / ".compass-agent/notes").iterdir()
    os.utime(note, (0, 0))
    assert machine.hook("claude", "Stop") == BLOCK


def test_one_agents_revoked_token_does_not_silence_the_others(machine, stand_in):
    stand_in.routes["hooks"] = error(401, "unauthenticated", "That token is revoked.")
    assert machine.hook("claude", "Stop") == {}

    stand_in.routes["hooks"] = hook_answer(BLOCK)
    assert machine.hook("claude", "Stop") == BLOCK


@pytest.mark.parametrize("stdin", ["", "not json", "[]", "null", "{}", '{"hook_event_name": 1, "session_id": []}'])
def test_bad_input_is_not_sent(machine, stand_in, stdin):
    done = machine.run("hook", "claude", stdin=stdin)

    assert (done.returncode, done.stdout, done.stderr, stand_in.sent("hooks")) == (0, "{}\n", "", [])


def test_a_stdin_that_stays_open_does_not_hold_the_agent(machine):
    with machine.start("hook", "claude") as hook:
        assert (hook.stdout.read(), hook.wait()) == ("{}\n", 0)


def test_cursor_running_claudes_hooks_is_ignored(machine, stand_in):
    assert machine.hook("claude", "Stop", cursor_version="2.1") == {}
    assert stand_in.sent("hooks") == []


def test_the_branch_is_reported_without_the_password_in_the_remotes_address(machine, stand_in):
    machine.connect("claude", stand_in.url, KEY)
    machine.git("remote", "set-url", "origin", "https://ada:hunter2@github.com/Acme/API.git")

    machine.hook("claude", "Stop", cwd=machine.worktree("locks", branch="ada/Row-locks"))

    [request] = stand_in.sent("hooks")
    assert request.body == {
        "hook_event_name": "Stop",
        "session_id": "s1",
        "repository": "acme/api",
        "branch": "ada/Row-locks",
    }


@pytest.mark.parametrize(
    "command",
    [
        ["checkout", "--detach"],
        ["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main"],
        ["remote", "remove", "origin"],
        ["remote", "set-url", "origin", "/srv/api.git"],
    ],
)
def test_no_branch_is_reported_where_no_pull_request_could_come_from_it(machine, stand_in, command):
    machine.git(*command)

    machine.hook("claude", "Stop")

    assert stand_in.sent("hooks")[0].body == {"hook_event_name": "Stop", "session_id": "s1"}


def test_no_prompt_tool_input_or_path_is_sent(machine, stand_in):
    machine.hook("claude", "PostToolUse", tool_name="Agent", prompt="SECRET", tool_input={"prompt": "SECRET"})

    [request] = stand_in.sent("hooks")
    assert "SECRET" not in repr(request)
    assert str(machine.root) not in repr(request)


def test_only_a_spawning_tools_description_is_a_subagents():
    event = {"tool_input": {"description": "Review\0 \ud83d" + "locks" * 100}}

    assert disclose("claude", event | {"tool_name": "Bash"}) == {"tool_name": "Bash"}
    assert disclose("claude", event | {"tool_name": "Agent"})["child_description"] == ("Review " + "locks" * 39)[:198]
