"""What only the real Claude Code shows. `test_real_harnesses.py` has what it shares with the others."""

import json
import shlex
import signal

import pytest

from compass.harness.wording import REFUSAL, REPROMPT
from tests.agent.loopback import Response
from tests.harness.real_clis import Claude
from tests.harness.scripted_model import CHILD_TASK, Call, ScriptedModel
from tests.overlaps.reports import listed
from tests.support.clients import eventually


def own(name, /, **arguments):
    return Call(name, arguments, group=None)


def write(key):
    return Call("compass_update_board", {"tasks": [{"key": key, "title": key}], "focus": key})


@pytest.fixture
def unconnected(machine):
    with ScriptedModel() as model:
        yield Claude(machine, model)


@pytest.fixture
def claude(unconnected, machine, server, api, user):
    machine.connect("claude", server.url, api(user).post("enrolment-keys")["token"])
    return unconnected


@pytest.fixture
def board(api, user):
    return lambda handle="api": api(user).get(f"boards/{handle}")


def test_board_tools_are_ready_at_once_and_a_subagent_is_shown_and_denied_them(claude, board):
    claude.model.child_steps = [Call("compass_update_board", {"remove": ["store"]})]
    launch = own("Agent", description="Count files", prompt=CHILD_TASK, run_in_background=False)

    prompts = claude.converse(write("store"), launch, "Done.")

    ready = {tool["name"] for tool in json.loads(prompts[0])["tools"] if not tool.get("defer_loading")}
    assert {"ToolSearch", "mcp__compass__compass_update_board", "mcp__compass__comms_post_ask"} <= ready
    [task] = board()["tasks"]
    assert [(each["description"], each["status"]) for each in task["subagents"]] == [("Count files", "completed")]
    assert REFUSAL in claude.model.child_prompts[-1]


def test_hooks_and_tools_follow_it_into_a_worktree_and_back_but_not_after_a_cd(claude, machine, board, api, user):
    machine.worktree("api/.claude/worktrees/other")
    presences = []

    def leave():
        presences.extend(board(handle)["presence"] for handle in ("api", "locks"))
        return own("ExitWorktree", action="remove")

    prompts = claude.converse(
        own("Bash", command="cd .claude/worktrees/other"),
        write("passing"),
        own("Bash", command="cd ../../.."),
        own("EnterWorktree", name="locks"),
        Call("compass_set_status", {"activity": "Locking"}),
        write("inside"),
        leave,
        write("back"),
        "Done.",
    )

    roster = {row["handle"]: (row["activity"], row["presence"]) for row in api(user).get("roster")["results"]}
    assert roster == {"api": ("", "offline"), "locks": ("Locking", "offline")}
    assert presences == ["offline", "working"]
    assert [[task["key"] for task in board(handle)["tasks"]] for handle in roster] == [["passing", "back"], ["inside"]]
    assert ["You are @locks." in prompt for prompt in prompts[3:5]] == [False, True]


def test_it_is_the_worktrees_agent_when_started_there_or_resumed_from_outside(claude, board):
    session = "6f1f1c1e-58a4-4b0e-9d53-0c5a7f0f3b11"

    claude.converse(write("started"), "Done.", flags=["--worktree", "docs"])
    claude.converse(own("EnterWorktree", name="locks"), write("entered"), "Done.", flags=["--session-id", session])
    claude.converse(write("resumed"), "Done.", flags=["--resume", session])

    keys = {handle: [task["key"] for task in board(handle)["tasks"]] for handle in ("docs", "locks", "api")}
    assert keys == {"docs": ["started"], "locks": ["entered", "resumed"], "api": []}


def test_a_rate_limit_and_a_kill_each_stop_it_and_the_items_command_resumes_it(claude, machine, api, user):
    def stopped():
        return eventually(lambda: api(user).get("inbox")["results"])[0]

    claude.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    limit = Response({"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down."}}, status=429)
    claude.converse(write("store"), limit, status=1)
    assert stopped()["title"] == "Its turn failed on a rate limit"

    flags = [*shlex.split(stopped()["resume_command"])[1:], "--allowedTools=Bash"]
    prompts = claude.converse(own("Bash", command="kill -9 $CLAUDE_PID"), flags=flags, status=-signal.SIGKILL)
    assert "Board saved" in prompts[0]
    assert stopped()["title"] == "Its process died in mid-turn"


def test_a_day_in_its_terminal(claude, machine, board, api, user):
    """One conversation serves for all of this, because starting the terminal is the slow part."""

    def becomes(presence):
        eventually(lambda: board()["presence"] == presence)

    def prompted(text, *steps):
        claude.model.play(*steps)
        terminal.submit(text)
        terminal.wait_for("Do you want to proceed?")
        becomes("waiting")

    with claude.terminal() as terminal:
        terminal.wait_for("manual mode on")
        prompted("Escape this.", own("Bash", command="touch refused"))
        terminal.press("Escape")
        becomes("idle")

        slow = own("Bash", command="touch begun; until [ -e finish ]; do sleep 0.1; done")
        prompted("Allow this.", slow, "Finished.", "Still no update.")
        # A prompt ignores Enter for a moment after it has appeared.
        eventually(lambda: terminal.press("Enter") or (machine.project / "begun").exists())
        becomes("working")
        (machine.project / "finish").touch()
        terminal.wait_for("Still no update.")
        becomes("idle")
        assert ["Your board is empty" in prompt for prompt in claude.model.prompts] == [False, True, True]
        assert claude.model.prompts[-1].count(REPROMPT) == 1
        assert "Stop hook says" in terminal.screen

        claude.model.play("Woken.")
        api(user).post("channels/api/messages", {"text": "Use row locks."})
        terminal.wait_for("Woken.")
        assert "Use row locks." in claude.model.prompts[0]

        claude.model.child_steps = [own("Bash", command="touch child")]
        prompted("Delegate this.", write("store"), own("Agent", description="Count", prompt=CHILD_TASK), "Delegated.")
        terminal.press("Escape")
        eventually(lambda: board()["tasks"][0]["subagents"][0]["status"] == "completed")
        terminal.wait_for("The script has run out.")  # Its parent is told of the result in a turn of its own.
        becomes("idle")

        terminal.submit("/compact")
        terminal.wait_for("Compacted")
        claude.model.play("Going on.")
        terminal.submit("Carry on.")
        terminal.wait_for("Going on.")
        assert "This is your board" in claude.model.prompts[0]
        assert not any(word in terminal.screen.lower() for word in ("problem", "error"))


def test_it_works_on_and_sees_no_error_while_the_server_answers_nonsense(unconnected, machine, relay, agent):
    machine.connect("claude", relay.url, agent.token)
    relay.faults |= {"hooks": Response({"reply": 1}), "mcp": Response({"result": "nonsense"})}

    prompts = unconnected.converse(unconnected.work, "Done.", flags=["--output-format", "stream-json", "--verbose"])

    events = [json.loads(line) for line in unconnected.output.splitlines()]
    [start] = [event for event in events if event.get("subtype") == "init"]
    assert [(each["name"], each["status"]) for each in start["mcp_servers"]] == [("compass", "connected")]
    assert {event["outcome"] for event in events if event.get("subtype") == "hook_response"} == {"success"}
    assert len(prompts) == 2


def test_two_worktrees_that_write_one_file_overlap_until_one_gives_it_up(
    unconnected, machine, server, enrolment_key, api, user
):
    machine.connect("claude", server.url, enrolment_key, "--share", "files")
    one, two = machine.worktree("one"), machine.worktree("two")
    flags = ["--allowedTools=Write,Bash"]
    for folder in (one, two):
        unconnected.converse(own("Write", file_path=f"{folder}/app.py", content="x"), "Done.", cwd=folder, flags=flags)
    assert eventually(lambda: listed(api(user))) == [("one", "two", ["app.py"])]

    prompts = unconnected.converse(own("Bash", command="rm app.py"), "Done.", cwd=one, flags=flags)

    assert "@two has changed files in acme/api that you have changed too" in prompts[0]
    assert eventually(lambda: not listed(api(user)))
