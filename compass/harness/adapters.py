"""What is particular to each harness: the names of its events, how it speaks of subagents, and the shape of a reply."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from compass.harness.events import (
    Ended,
    Event,
    Kind,
    Launch,
    Reply,
    Started,
    StillRunning,
    SubagentNews,
    SubagentStatus,
)
from compass.harness.schemas import HookReport

BOARD_TOOL = "compass_update_board"


@dataclass(frozen=True)
class Adapter:
    kinds: Mapping[str, Kind]  # By event name, or by `name:detail` where the detail matters.
    news: Callable[[HookReport], SubagentNews | None]
    render: Callable[[HookReport, Reply], dict[str, Any]]
    echoes: bool = False  # A re-prompt fires the prompt hook.
    marks_subagents: bool = True  # Otherwise a subagent's tool calls look like its parent's.

    def read(self, report: HookReport, *, subagent_running: bool = False) -> Event:
        name, detail = report.hook_event_name, report.notification_type or report.source
        kind = self.kinds.get(f"{name}:{detail}") or self.kinds.get(name, Kind.OTHER)
        news = self.news(report)
        # What is said in reply to a tool call that may be a subagent's might never reach the main agent.
        unattributed = subagent_running and not self.marks_subagents and kind is Kind.TOOL_RESULT and news is None
        return Event(
            kind=Kind.ECHO if kind is Kind.PROMPT and report.echo and self.echoes else kind,
            turn_key=report.prompt_id or report.turn_id,
            in_subagent=bool(report.agent_id) or unattributed,
            writes_board=report.tool_name.endswith(BOARD_TOOL),
            news=news,
        )


def _claude_news(report: HookReport) -> SubagentNews | None:
    match report.hook_event_name, report.tool_name:
        case "PreToolUse" | "PostToolUse", "Agent" | "Task":
            return Launch(report.tool_use_id, report.child_type, report.child_description, report.child_id)
        case "PostToolUse", "TaskStop":
            return Ended("aborted", report.child_id)
        case "Stop", _ if report.background_ids is not None:
            return StillRunning(frozenset(report.background_ids))
    return _start_or_stop(report)


def _codex_news(report: HookReport) -> SubagentNews | None:
    match report.hook_event_name, report.tool_name:
        case "PreToolUse", "collaborationspawn_agent":
            return Launch(report.tool_use_id, "", report.child_description)
        case "PostToolUse", "multi_agent_v1close_agent":
            return Ended("aborted", report.child_id)
    return _start_or_stop(report)


def _start_or_stop(report: HookReport) -> SubagentNews | None:
    match report.hook_event_name:
        case "SubagentStart" if report.agent_id:
            return Started(report.agent_id, report.agent_type)
        case "SubagentStop":
            return Ended("completed", report.agent_id)
    return None


def _gemini_news(report: HookReport) -> SubagentNews | None:
    match report.hook_event_name, report.tool_name:
        case "BeforeTool", "invoke_agent":
            # Gemini gives a subagent no id. One made from the event is the same when the event is repeated.
            return Started(f"{report.timestamp} {report.child_type}", report.child_type)
        case "AfterTool", "invoke_agent":
            return Ended(_outcome(report.child_status), agent=report.child_type)
        case "BeforeAgent" | "AfterAgent", _:
            return StillRunning()  # Its subagents never outlast a turn.
    return None


def _omp_news(report: HookReport) -> SubagentNews | None:
    if not report.child_id:
        return None
    if report.child_status == "started":
        return Started(report.child_id, report.child_type, report.child_description)
    return Ended(_outcome(report.child_status), report.child_id)


def _outcome(status: str) -> SubagentStatus:
    if status == "completed":
        return "completed"
    return "aborted" if status in ("aborted", "cancelled") else "failed"


def _hook_output(report: HookReport, reply: Reply) -> dict[str, Any]:
    # Nothing more than this: Codex ignores a whole reply that has a key it does not know.
    if reply.action == "block":
        return {"decision": "block", "reason": reply.text}
    if reply.action == "deny":
        output = {"permissionDecision": "deny", "permissionDecisionReason": reply.text}
    else:
        output = {"additionalContext": reply.text}
    return {"hookSpecificOutput": {"hookEventName": report.hook_event_name, **output}}


def _extension_output(report: HookReport, reply: Reply) -> dict[str, Any]:
    return {reply.action: reply.text}


_CLAUDE_AND_CODEX = {
    "SessionStart": Kind.START,
    "SessionStart:compact": Kind.COMPACTED,
    "UserPromptSubmit": Kind.PROMPT,
    "PreToolUse": Kind.TOOL_CALL,
    "PostToolUse": Kind.TOOL_RESULT,
    "Stop": Kind.STOP,
    "SessionEnd": Kind.END,
}
_CLAUDE = _CLAUDE_AND_CODEX | {
    "PostToolUseFailure": Kind.TOOL_RESULT,
    "Notification:permission_prompt": Kind.PERMISSION_ASKED,
    "Notification:idle_prompt": Kind.INTERRUPTED,  # The only sign that its user pressed Escape.
    "StopFailure": Kind.INTERRUPTED,
}
_CODEX = _CLAUDE_AND_CODEX | {"PermissionRequest": Kind.PERMISSION_ASKED, "Interrupt": Kind.INTERRUPTED}
_GEMINI = {
    "SessionStart": Kind.START,
    "BeforeAgent": Kind.PROMPT,
    "BeforeTool": Kind.TOOL_CALL,
    "AfterTool": Kind.TOOL_RESULT,
    "Notification:ToolPermission": Kind.PERMISSION_ASKED,
    "AfterAgent": Kind.STOP,
    "SessionEnd": Kind.END,
}
_OMP = {
    "session_start": Kind.START,
    "session_switch": Kind.START,
    "session_compact": Kind.COMPACTED,
    "before_agent_start": Kind.PROMPT,
    "tool_call": Kind.TOOL_CALL,
    "tool_result": Kind.TOOL_RESULT,
    "tool_approval_requested": Kind.PERMISSION_ASKED,
    "tool_approval_resolved": Kind.PERMISSION_SETTLED,
    "session_stop": Kind.STOP,
    "agent_end": Kind.INTERRUPTED,
    "session_shutdown": Kind.END,
}

ADAPTERS = {
    "claude": Adapter(_CLAUDE, _claude_news, _hook_output),
    "codex": Adapter(_CODEX, _codex_news, _hook_output),
    "gemini": Adapter(_GEMINI, _gemini_news, _hook_output, echoes=True, marks_subagents=False),
    "omp": Adapter(_OMP, _omp_news, _extension_output, echoes=True),
}
