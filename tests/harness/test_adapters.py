"""Payloads in the shape that each vendor documents, cut down as `compass-agent` does and then read by the adapter."""

import pytest

from compass.agent.disclosure import disclose
from compass.agent.harnesses.base import Kind
from compass.harness.adapters import ADAPTERS
from compass.harness.events import Reply
from compass.harness.schemas import HookReport
from compass.harness.subagents import REMEMBERED, Ledger


def report(harness, name, **fields):
    payload = {"session_id": "s1", "transcript_path": "/t.jsonl", "cwd": "/api", "hook_event_name": name, **fields}
    return HookReport.model_validate(disclose(harness, payload))


def subagents(harness, *events):
    ledger = Ledger()
    for name, fields in events:
        if news := ADAPTERS[harness].read(report(harness, name, **fields)).news:
            ledger = ledger.record(news, focus=None)
    return [(subagent.agent, subagent.description, subagent.status) for subagent in ledger.subagents]


@pytest.mark.parametrize(
    ("harness", "name", "fields", "kind"),
    [
        ("claude", "SessionStart", {"source": "resume", "model": "m"}, Kind.START),
        ("claude", "SessionStart", {"source": "compact"}, Kind.COMPACTED),
        ("claude", "UserPromptSubmit", {"prompt": "[Compass] pasted by a person"}, Kind.PROMPT),
        ("claude", "PreToolUse", {"tool_name": "Bash", "tool_input": {"command": "ls"}}, Kind.TOOL_CALL),
        ("claude", "PostToolUse", {"tool_name": "Write", "tool_response": {"success": True}}, Kind.TOOL_RESULT),
        ("claude", "PostToolUseFailure", {"tool_name": "Bash", "error": "Exit code 1"}, Kind.TOOL_RESULT),
        ("claude", "Notification", {"notification_type": "permission_prompt"}, Kind.PERMISSION_ASKED),
        ("claude", "Notification", {"notification_type": "idle_prompt"}, Kind.INTERRUPTED),
        ("claude", "Notification", {"notification_type": "auth_success"}, Kind.OTHER),
        ("claude", "Stop", {"stop_hook_active": False, "background_tasks": []}, Kind.STOP),
        ("claude", "StopFailure", {"error": "rate_limit"}, Kind.INTERRUPTED),
        ("claude", "SessionEnd", {"reason": "logout"}, Kind.END),
        ("claude", "AnEventOfNextYear", {}, Kind.OTHER),
        ("codex", "PermissionRequest", {"tool_name": "Bash"}, Kind.PERMISSION_ASKED),
        ("codex", "Interrupt", {}, Kind.INTERRUPTED),
        ("gemini", "BeforeAgent", {"prompt": "What does [Compass] mean?"}, Kind.PROMPT),
        ("gemini", "BeforeAgent", {"prompt": "[Compass] Update your board."}, Kind.ECHO),
        ("gemini", "Notification", {"notification_type": "ToolPermission"}, Kind.PERMISSION_ASKED),
    ],
)
def test_events_are_translated(harness, name, fields, kind):
    assert ADAPTERS[harness].read(report(harness, name, **fields)).kind is kind


def test_claude_run_as_a_named_agent_is_not_a_subagent():
    event = ADAPTERS["claude"].read(report("claude", "PostToolUse", agent_type="reviewer", prompt_id="p1"))

    assert (event.in_subagent, event.turn_key) == (False, "p1")


def test_claudes_replies_have_the_documented_shapes():
    def render(name, action):
        return ADAPTERS["claude"].render(report("claude", name), Reply(action, "Text"))

    assert render("Stop", "block") == {"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": "Text"}}
    assert render("PostToolUseFailure", "context") == {
        "hookSpecificOutput": {"hookEventName": "PostToolUseFailure", "additionalContext": "Text"}
    }
    assert render("PreToolUse", "deny")["hookSpecificOutput"] == {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": "Text",
    }


def spawn(call, description, returned=None):
    tool = {"tool_name": "Agent", "tool_use_id": call, "tool_input": {"description": description, "prompt": "Go."}}
    return ("PostToolUse", tool | {"tool_response": {"agentId": returned}}) if returned else ("PreToolUse", tool)


def start(agent_id):
    return "SubagentStart", {"agent_id": agent_id, "agent_type": "Explore"}


def stop(agent_id):
    return "SubagentStop", {"agent_id": agent_id, "agent_type": "Explore"}


def test_claudes_subagents_that_start_out_of_order_end_up_with_their_own_descriptions():
    events = [spawn("c1", "Locks"), spawn("c2", "Docs"), start("a2"), start("a1")]
    events += [spawn("c1", "Locks", "a1"), spawn("c2", "Docs", "a2"), stop("a1")]

    assert subagents("claude", *events) == [("Explore", "Docs", "running"), ("Explore", "Locks", "completed")]


def test_a_background_launch_may_return_before_its_subagent_starts():
    events = [spawn("c1", "Denied"), spawn("c2", "Docs"), spawn("c2", "Docs", "a2"), start("a2"), start("a2")]

    assert subagents("claude", *events) == [("Explore", "Docs", "running")]


def test_a_reported_end_corrects_a_guessed_one():
    assert subagents("claude", start("a1"), ("Stop", {"background_tasks": []}), stop("a1"))[0][2] == "completed"


def test_codex_pairs_by_order_and_closing_aborts_only_what_still_runs():
    def launch(call, name):
        return "PreToolUse", {
            "tool_name": "collaborationspawn_agent",
            "tool_use_id": call,
            "tool_input": {"task_name": name},
        }

    def close(target):
        return "PostToolUse", {"tool_name": "multi_agent_v1close_agent", "tool_input": {"target": target}}

    events = [
        launch("c1", "count"),
        launch("c2", "sort"),
        start("a1"),
        start("a2"),
        stop("a1"),
        close("a1"),
        close("a2"),
    ]

    assert subagents("codex", *events) == [("Explore", "count", "completed"), ("Explore", "sort", "aborted")]


def test_geminis_subagents_have_no_ids_and_never_outlast_the_turn():
    tool = {"tool_name": "invoke_agent", "tool_input": {"agent_name": "helper", "prompt": "Go."}}
    starts = [("BeforeTool", tool | {"timestamp": moment}) for moment in ("1", "1", "2", "3")]
    ends = [("AfterTool", tool | {"tool_response": {"returnDisplay": {"state": s}}}) for s in ("completed", "error")]

    statuses = [status for *_, status in subagents("gemini", *starts, *ends, ("AfterAgent", {}))]

    assert statuses == ["completed", "failed", "aborted"]


def test_settled_subagents_are_forgotten_but_running_ones_never():
    events = [start("first"), *(event(f"a{n}") for n in range(REMEMBERED + 5) for event in (start, stop))]

    assert [status for *_, status in subagents("claude", *events)] == ["running"] + ["completed"] * REMEMBERED
