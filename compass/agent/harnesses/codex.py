"""OpenAI's Codex CLI."""

from __future__ import annotations

import json
from pathlib import Path

from compass.agent import MARK
from compass.agent.harnesses.base import Dialog, Harness, Kind, SubagentKind, whole_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from compass.agent.connect.edits import Edit
    from compass.agent.connect.entries import Location
    from compass.agent.harnesses.base import Steps
    from compass.agent.prompts import Content

_SUBAGENT_FIELDS = {
    "collaborationspawn_agent": {"child_description": "tool_input.task_name"},
    "multi_agent_v1close_agent": {"child_id": "tool_input.target"},
}


class Codex(Harness):
    name = "codex"
    title = "Codex"
    next_step = "Start Codex and approve the new hooks with /hooks. Until then it skips them."

    events = {
        "SessionStart": Kind.START,
        "SessionStart:compact": Kind.COMPACTED,
        "UserPromptSubmit": Kind.PROMPT,
        "PreToolUse": Kind.TOOL_CALL,
        "PostToolUse": Kind.TOOL_RESULT,
        "PermissionRequest": Kind.PERMISSION_ASKED,
        "PermissionRequest:answered": Kind.PERMISSION_SETTLED,  # From the approval hook.
        "Stop": Kind.STOP,
        "Interrupt": Kind.INTERRUPTED,
        "SessionEnd": Kind.END,
    }
    subagent_events = {
        "PreToolUse:collaborationspawn_agent": SubagentKind.LAUNCHED,
        "SubagentStart": SubagentKind.STARTED,
        "SubagentStop": SubagentKind.COMPLETED,
        "PostToolUse:multi_agent_v1close_agent": SubagentKind.ABORTED,
    }
    resume = "codex resume {}"
    call_id_key = "callId"
    step_tools = ("update_plan",)
    prompts_note = 'The prompts of its terminal reach the inbox only while you have set "I am away" there.'

    can_wake = True
    hook_starts_waiter = True
    wakes_after_interrupt = False  # It would hold the queued message until after the next turn, which has the notice.

    def settings(self, location: Location) -> list[Edit]:
        from compass.agent.connect import edits, entries

        folder = location.folder("CODEX_HOME", Path.home() / ".codex")
        hook = entries.hook(self.name)
        events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse"]
        events += ["SubagentStart", "SubagentStop", "Stop", "Interrupt", "SessionEnd"]
        server = {
            **entries.SERVER_COMMAND,
            "env_vars": entries.SERVER_VARIABLES,  # Codex passes a server no others.
            "default_tools_approval_mode": "approve",
        }
        hooks = [entries.on(event, hook) for event in events]
        hooks.append(entries.on("PermissionRequest", entries.approval(self.name)))
        table = ("mcp_servers", entries.SERVER_NAME)
        return [
            edits.TomlTable(folder / "config.toml", "the MCP server (pre-approved)", table, server),
            edits.JsonEntries(folder / "hooks.json", "the hooks", hooks),
            entries.skill(folder),
        ]

    def folder(self, event: dict[str, Any]) -> Path:
        # A command's `cwd` is where it runs, which may be anywhere. The hook starts in the conversation's folder.
        return Path.cwd() if event.get("tool_name") == "Bash" else super().folder(event)

    def steps_after(self, event: dict[str, Any], before: Steps) -> Steps | None:
        return whole_list(event, event["tool_input"]["plan"], "step")

    def subagent_fields(self, tool_name: str) -> Mapping[str, str]:
        return _SUBAGENT_FIELDS.get(tool_name, {})

    def describe_prompt(self, event: dict[str, Any]) -> Content | None:
        from compass.agent import prompts

        tool, given = event["tool_name"], event["tool_input"]
        if tool not in ("Bash", "apply_patch"):
            return prompts.tool(given)
        details = {"folder": event["cwd"], **prompts.without(given, "command")}
        if tool == "Bash":
            return prompts.command(given["command"], details)
        return prompts.patch("", given["command"], details)

    def dialog(self, event: dict[str, Any]) -> Dialog:
        # Only the first line of its transcript tells `codex exec` from a terminal.
        try:
            with Path(event["transcript_path"]).open("rb") as transcript:
                headless = json.loads(transcript.readline())["payload"]["originator"] == "codex_exec"
        except (OSError, LookupError, TypeError, ValueError):
            headless = False
        return Dialog.NO_TERMINAL if headless else Dialog.HIDDEN

    def wake(self, session_id: str, text: str) -> bool:
        import subprocess

        # A queued message reads as the user's own, so it holds only fixed words. The prompt hook brings the notice.
        command = ["codex", "queue", "--thread", session_id, "--message", f"{MARK} A notice has arrived."]
        subprocess.run(command, stdin=subprocess.DEVNULL, check=True, timeout=60)
        return False


HARNESS = Codex()
