"""Claude Code."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from compass.agent.harnesses.base import Harness, Kind, SubagentKind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from compass.agent.connect.edits import Edit

_LAUNCH_FIELDS = {
    "child_type": "tool_input.subagent_type",
    "child_description": "tool_input.description",
    "child_id": "tool_response.agentId",
}
_SUBAGENT_FIELDS = {"Agent": _LAUNCH_FIELDS, "Task": _LAUNCH_FIELDS, "TaskStop": {"child_id": "tool_input.task_id"}}


class ClaudeCode(Harness):
    name = "claude"
    title = "Claude Code"
    next_step = "Start a new Claude Code conversation."

    events = {
        "SessionStart": Kind.START,
        "SessionStart:compact": Kind.COMPACTED,
        "UserPromptSubmit": Kind.PROMPT,
        "PreToolUse": Kind.TOOL_CALL,
        "PostToolUse": Kind.TOOL_RESULT,
        "PostToolUseFailure": Kind.TOOL_RESULT,
        "Notification:permission_prompt": Kind.PERMISSION_ASKED,
        "Notification:idle_prompt": Kind.INTERRUPTED,  # The only sign that its user pressed Escape.
        "Stop": Kind.STOP,
        "StopFailure": Kind.INTERRUPTED,
        "SessionEnd": Kind.END,
    }
    subagent_events = {
        "PreToolUse:Agent": SubagentKind.LAUNCHED,
        "PreToolUse:Task": SubagentKind.LAUNCHED,
        "PostToolUse:Agent": SubagentKind.LAUNCHED,
        "PostToolUse:Task": SubagentKind.LAUNCHED,
        "SubagentStart": SubagentKind.STARTED,
        "SubagentStop": SubagentKind.COMPLETED,
        "PostToolUse:TaskStop": SubagentKind.ABORTED,
        "Stop": SubagentKind.LISTED,
    }

    can_wake = True
    wake_status = 2  # An `asyncRewake` hook that exits with 2 starts a turn with its stderr.

    def settings(self, program: Path) -> list[Edit]:
        from compass.agent.connect import edits, entries

        folder = entries.folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude")
        hook = entries.hook(program, "hook claude", entries.HOOK_TIMEOUT_SECONDS)
        waiter = entries.hook(program, "wait claude", entries.WAIT_TIMEOUT_SECONDS)
        events = ["SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Notification"]
        events += ["SubagentStart", "SubagentStop", "StopFailure", "SessionEnd"]
        settings = [
            *(entries.on(event, hook) for event in events),
            # Every other tool is counted when it ends, which halves the cost of a call.
            entries.on("PreToolUse", hook, matcher=f"Agent|Task|mcp__{entries.SERVER_NAME}__compass_update_board"),
            entries.on("Stop", hook, {**waiter, "async": True, "asyncRewake": True}),
            edits.Entry(("permissions", "allow"), None, f"mcp__{entries.SERVER_NAME}__*"),
        ]
        servers = entries.folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
        return [
            edits.JsonEntries(servers, "the MCP server", [entries.server(program, type="stdio")]),
            edits.JsonEntries(folder / "settings.json", "the hooks and permission for the tools", settings),
            entries.skill(folder),
        ]

    def ignores(self, event: dict[str, Any]) -> bool:
        # Cursor runs Claude Code's hooks as well, but has neither its tools nor its limit on blocked stops.
        return "cursor_version" in event

    def folder(self, event: dict[str, Any]) -> Path:
        # `cwd` follows the agent's shell around, while the MCP server stays where the conversation began.
        return Path(os.environ.get("CLAUDE_PROJECT_DIR") or super().folder(event))

    def subagent_fields(self, tool_name: str) -> Mapping[str, str]:
        return _SUBAGENT_FIELDS.get(tool_name, {})

    def is_headless(self) -> bool:
        return os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")

    def wake(self, session_id: str, text: str) -> bool:
        print(text, file=sys.stderr, flush=True)
        return True


HARNESS = ClaudeCode()
