"""GitHub's Copilot CLI."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path

from compass.agent import state
from compass.agent.harnesses.base import Ending, Harness, Kind, SubagentKind, step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from compass.agent.connect.edits import Edit
    from compass.agent.connect.entries import Location
    from compass.agent.harnesses.base import Action, Steps

_POLL_SECONDS = 0.2
_PROMPT_ENTRIES = (b'{"type":"permission.requested"', b'{"type":"permission.completed"', b'{"type":"abort"')

_LAUNCH_FIELDS = {"child_type": "tool_input.agent_type", "child_description": "tool_input.description"}


class CopilotCli(Harness):
    name = "copilot"
    title = "Copilot CLI"
    # A hook could approve the tools, but its approval would also override the person's --deny-tool.
    next_step = "Start it with `copilot --allow-tool compass`, or approve Compass's tools when it asks."

    events = {
        "SessionStart": Kind.START,
        "UserPromptSubmit": Kind.PROMPT,
        "PreToolUse": Kind.TOOL_CALL,
        "PostToolUse": Kind.TOOL_RESULT,
        "PostToolUseFailure": Kind.TOOL_RESULT,
        # Its PermissionRequest event also fires for tools that are allowed already.
        "Notification:permission_prompt": Kind.PERMISSION_ASKED,
        "Notification:answered": Kind.PERMISSION_SETTLED,  # These two come from `watch_permission_prompt`.
        "Notification:dismissed": Kind.PERMISSION_DISMISSED,
        "Stop": Kind.STOP,
        "SessionEnd": Kind.END,
    }
    subagent_events = {
        "PreToolUse:Agent": SubagentKind.LAUNCHED,
        "SubagentStart": SubagentKind.STARTED,
        "SubagentStop": SubagentKind.COMPLETED,
    }
    endings = {
        "SessionEnd": Ending.BY_HAND,
        "SessionEnd:error": Ending.FAILED,
        "SessionEnd:timeout": Ending.UNATTENDED,
    }
    resume = "copilot --resume={}"
    session_variable = "COPILOT_AGENT_SESSION_ID"
    echoes_reprompt = True
    step_tools = ("sql",)

    def settings(self, location: Location) -> list[Edit]:
        from compass.agent.connect import edits, entries

        folder = location.folder("COPILOT_HOME", Path.home() / ".copilot")
        hook = entries.hook(self.name)
        watcher = entries.waiter(self.name)
        events = ["SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"]
        events += ["SubagentStart", "SubagentStop", "Stop", "SessionEnd"]
        hooks = {
            **{event: [hook] for event in events},
            "PreToolUse": [{**hook, "matcher": f"Agent|{entries.SERVER_NAME}-compass_update_board"}],
            "Notification": [{**each, "matcher": "permission_prompt"} for each in (hook, watcher)],
        }
        server = entries.server(type="stdio", tools=["*"], env={"COMPASS_HARNESS": self.name})
        return [
            edits.JsonEntries(folder / "mcp-config.json", "the MCP server", [server]),
            edits.OwnFile(
                folder / "hooks/compass.json", "the hooks", json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"
            ),
            entries.skill(folder),
        ]

    def normalize(self, event: dict[str, Any]) -> dict[str, Any]:
        # SubagentStart and Notification come in its older format, in which the first has no name.
        event = {"hook_event_name": "SubagentStart", "session_id": event.get("sessionId"), **event}
        if "parent_agent_id" not in event:
            return event
        # A subagent's events name its own session and its parent, but not the conversation above a grandchild.
        note = state.note("subagent", event["agent_id"])
        conversation = _noted(note) or _noted(state.note("subagent", event["parent_agent_id"]))
        conversation = conversation or event["parent_agent_id"]
        if event["hook_event_name"] == "SubagentStart":
            state.leave_note(note, conversation)
        elif event["hook_event_name"] == "SubagentStop":
            note.unlink(missing_ok=True)
        return {**event, "session_id": conversation}

    def moved_to(self, event: dict[str, Any]) -> Path | None:
        # `cwd` follows the person's /cd, and not the agent's shell. The MCP server stays behind.
        return self.folder(event) if event["hook_event_name"] in ("SessionStart", "UserPromptSubmit") else None

    def subagent_fields(self, tool_name: str) -> Mapping[str, str]:
        # It has no id for a tool call, and two launches must be told apart.
        return {**_LAUNCH_FIELDS, "tool_use_id": "tool_input.name"} if tool_name == "Agent" else {}

    def steps_after(self, event: dict[str, Any], before: Steps) -> Steps | None:
        import sqlite3
        from contextlib import closing

        # The model keeps its list with SQL of its own, so only the table says what the list now is.
        address = f"{(session_folder(event) / 'session.db').absolute().as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=0.2)) as database:
                rows = database.execute("SELECT id, title, status FROM todos ORDER BY rowid").fetchall()
        except sqlite3.Error:
            return None
        return {str(key): each for key, title, status in rows if (each := step(title, status))}

    def reply(self, event_name: str, action: Action, text: str) -> dict[str, Any]:
        if action == "deny":
            return {"permissionDecision": "deny", "permissionDecisionReason": text}
        return {"additionalContext": text} if action == "context" else super().reply(event_name, action, text)

    def watch_permission_prompt(self, event: dict[str, Any]) -> dict[str, Any] | None:
        from datetime import datetime

        asked: set[str] = set()
        outcome = None
        for entries in _follow_log(session_folder(event)):
            # An abort comes a moment after the answer that caused it, so the log must have gone quiet on the subject.
            if outcome and not asked and not entries:
                return {**event, "notification_type": outcome}
            for entry in entries:
                if entry["type"] == "permission.requested":
                    asked.add(entry["data"]["requestId"])
                    continue
                asked = set() if entry["type"] == "abort" else asked - {entry["data"]["requestId"]}
                at = datetime.fromisoformat(entry["timestamp"].replace("Z", "+00:00"))
                if at.timestamp() * 1000 >= event["timestamp"]:
                    outcome = "dismissed" if entry["type"] == "abort" else outcome or "answered"
        return None


def _noted(note: Path) -> str:
    return note.read_text(encoding="utf-8") if note.exists() else ""


def session_folder(event: dict[str, Any]) -> Path:
    return Path(os.environ.get("COPILOT_HOME") or "~/.copilot", "session-state", event["session_id"]).expanduser()


def _follow_log(session: Path) -> Iterator[list[dict[str, Any]]]:
    """The entries about prompts that are new at each look at a session's log, for as long as Copilot has it open."""
    with (session / "events.jsonl").open("rb") as log:
        unfinished = b""
        while lock := next(session.glob("inuse.*.lock"), None):
            os.kill(int(lock.name.split(".")[1]), 0)  # Raises if Copilot was killed, and left its lock behind.
            *lines, unfinished = (unfinished + log.read()).split(b"\n")
            entries = [json.loads(line) for line in lines if line.startswith(_PROMPT_ENTRIES)]
            yield [entry for entry in entries if entry["type"] != "abort" or "agentId" not in entry]
            time.sleep(_POLL_SECONDS)


HARNESS = CopilotCli()
