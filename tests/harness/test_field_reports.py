"""What went wrong for others who hook into these harnesses. Each test names the public report."""

import json


def test_two_stops_that_both_claim_to_be_the_first_are_blocked_once(conversation):
    """google-gemini/gemini-cli#20426"""
    gemini = conversation("gemini")
    gemini.send("BeforeAgent", prompt="Go.")
    gemini.send("AfterTool")

    reason = gemini.told("AfterAgent", stop_hook_active=False)
    gemini.send("BeforeAgent", prompt=reason)
    gemini.send("AfterTool")

    assert "compass_update_board" in reason
    assert gemini.send("AfterAgent", stop_hook_active=False) == {}


def test_a_re_prompt_that_writes_nothing_ends_though_a_subagent_works_on(conversation):
    """anthropics/claude-code#55754"""
    claude, busy = conversation(), [{"id": "a1", "type": "subagent", "status": "running"}]
    claude.send("UserPromptSubmit", prompt_id="p1")
    claude.send("PostToolUse", prompt_id="p1", tool_name="Agent")
    claude.send("SubagentStart", prompt_id="p1", agent_id="a1")

    blocks = []
    for _ in range(4):
        claude.send("PostToolUse", prompt_id="p1", agent_id="a1")
        blocks.append(bool(claude.send("Stop", prompt_id="p1", background_tasks=busy)))

    assert blocks == [True, False, False, False]


def test_a_list_that_arrives_as_a_json_string_is_decoded(tools, api, agent):
    """anthropics/claude-code#59227"""
    tools(agent).call("compass_update_board", tasks='[{"key": "store", "title": "Board store"}]')

    assert [task["key"] for task in api(agent).get("boards/me")["tasks"]] == ["store"]


def test_the_stop_of_a_subagent_that_never_started_makes_no_row(conversation, subagents_shown):
    """anthropics/claude-code#89555"""
    conversation().send("SubagentStart", agent_id="a1", agent_type="Explore")

    conversation().send("SubagentStop", agent_id="fresh", agent_type="")

    assert subagents_shown() == [("subagents", "Explore", "running")]


def test_a_killed_subagent_is_noticed_without_its_stop_event(conversation, subagents_shown):
    """anthropics/claude-code#92716"""
    claude = conversation()
    for name in ("stopped", "vanished", "busy"):
        claude.send("SubagentStart", agent_id=name, agent_type=name)

    claude.send("PostToolUse", tool_name="TaskStop", tool_input={"task_id": "stopped"})
    assert [status for *_, status in subagents_shown()] == ["aborted", "running", "running"]
    claude.send("Stop", background_tasks=[{"id": "busy", "type": "subagent", "status": "running"}])
    assert [status for *_, status in subagents_shown()] == ["aborted", "aborted", "running"]


def test_a_board_is_read_as_text_only(tools, agent):
    """anthropics/claude-code#79944"""
    result = (
        tools(agent).rpc("tools/call", {"name": "compass_boards", "arguments": {"agents": ["me"]}}).json()["result"]
    )

    assert [block["type"] for block in result["content"]] == ["text"]
    assert "structuredContent" not in result


def test_no_tool_schema_has_a_reference(tools, agent):
    """google-gemini/gemini-cli#13326"""
    listed = json.dumps(tools(agent).listed())

    assert "compass_update_board" in listed
    assert "$ref" not in listed
    assert "$defs" not in listed


def test_a_hung_server_delays_one_tool_call_and_not_each(machine, relay, agent):
    """thedotmack/claude-mem#3206"""
    machine.connect("claude", relay.url, agent.token)
    relay.faults["hooks"] = relay.hang

    assert [machine.hook("claude", "PostToolUse") for _ in range(3)] == [{}, {}, {}]
    assert len(relay.sent("hooks")) == 1
