"""What Compass does about the things that Copilot CLI's hooks do not say."""

import json

import pytest


@pytest.fixture(autouse=True)
def _connected(machine, server, enrolment_key):
    machine.connect("copilot", server.url, enrolment_key)


def test_its_tools_follow_a_cd_but_those_of_a_harness_that_it_started_do_not(machine, api, user):
    def set_status(activity, **env):
        call = {"name": "compass_set_status", "arguments": {"activity": activity}}
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
        machine.run("mcp", stdin=request, env={"COPILOT_AGENT_SESSION_ID": "s1", **env})

    machine.hook("copilot", "UserPromptSubmit", cwd=machine.worktree("locks"))
    set_status("Copilot's", COMPASS_HARNESS="copilot")
    set_status("Another's")

    roster = {row["handle"]: row["activity"] for row in api(user).get("roster")["results"]}
    assert roster == {"locks": "Copilot's", "api": "Another's"}


def test_a_grandchild_belongs_to_the_conversation_and_leaves_no_note(machine, api, user):
    for name, child, parent in [
        ("SubagentStart", "child", "s1"),
        ("SubagentStart", "grandchild", "child"),
        ("SubagentStop", "child", "s1"),
        ("SubagentStop", "grandchild", "child"),
    ]:
        machine.hook("copilot", name, session_id="other", agent_id=child, agent_type="task", parent_agent_id=parent)

    [task] = api(user).get("boards/api")["tasks"]
    assert [each["status"] for each in task["subagents"]] == ["completed", "completed"]
    assert list(machine.home.glob(".compass-agent/notes/subagent-*")) == []
