"""Claude Code."""

from __future__ import annotations

import json
import os
import re
import sys
import time
from pathlib import Path

from compass.agent.harnesses.base import Dialog, Ending, Harness, Kind, SubagentKind, step, whole_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from compass.agent.connect.edits import Edit
    from compass.agent.connect.entries import Location
    from compass.agent.harnesses.base import Action, Decision, Steps
    from compass.agent.prompts import Content

_OUR_TOOLS = "mcp__compass__"
# Without the two texts, the model reads of a "blocking error" and the person of "Stop hook feedback".
_WAKES = {"asyncRewake": True, "rewakeMessage": "A notice has arrived.", "rewakeSummary": "News from Compass"}
_PROMPT_APPEARS_SECONDS = 2
_POLL_SECONDS = 0.2
_TAIL_BYTES = 256 * 1024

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
        "PermissionRequest": Kind.PERMISSION_ASKED,
        "PermissionRequest:answered": Kind.PERMISSION_SETTLED,  # These two come from `watch_permission_prompt`.
        "PermissionRequest:dismissed": Kind.PERMISSION_DISMISSED,
        "Notification:permission_prompt": Kind.PERMISSION_ASKED,  # Seconds later, and for any kind of prompt.
        "Notification:idle_prompt": Kind.INTERRUPTED,  # The only sign that its user interrupted a turn.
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
    endings = {
        "StopFailure": Ending.FAILED,
        "SessionEnd": Ending.BY_HAND,
        "SessionEnd:other": Ending.UNATTENDED,  # SIGTERM, a lost terminal, and the end of every `-p` run.
    }
    resume = "claude --resume {}"
    call_id_key = "claudecode/toolUseId"
    step_tools = ("TaskCreate", "TaskUpdate", "TaskList", "TodoWrite")
    prompts_note = 'The prompts of its subagents reach the inbox only while you have set "I am away" there.'

    can_wake = True
    wake_status = 2  # An `asyncRewake` hook that exits with 2 starts a turn with its stderr.

    def settings(self, location: Location) -> list[Edit]:
        from compass.agent.connect import edits, entries

        folder = location.folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude")
        hook = entries.hook(self.name)
        waiter = {**entries.waiter(self.name), "async": True}
        events = ["UserPromptSubmit", "PostToolUse", "PostToolUseFailure"]
        events += ["SubagentStart", "SubagentStop", "StopFailure", "SessionEnd"]
        settings = [
            *(entries.on(event, hook) for event in events),
            # Every other tool is counted when it ends, which halves the cost of a call.
            entries.on("PreToolUse", hook, matcher=f"^(Agent|Task|{_OUR_TOOLS}.*)$"),
            # In the background, because a subagent's prompt is not shown until its hooks have returned.
            entries.on("PermissionRequest", hook, waiter),
            entries.on("PermissionRequest", entries.approval(self.name)),
            entries.on("Notification", hook, waiter),
            # At the start too, or a worker that nobody has prompted would never hear its lead.
            *(entries.on(event, hook, {**waiter, **_WAKES}) for event in ("SessionStart", "Stop")),
            edits.Entry(("permissions", "allow"), None, f"{_OUR_TOOLS}*"),
        ]
        servers = location.folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
        return [
            edits.JsonEntries(servers, "the MCP server", [entries.server(type="stdio")]),
            edits.JsonEntries(folder / "settings.json", "the hooks and permission for the tools", settings),
            entries.skill(folder),
        ]

    def ignores(self, event: dict[str, Any]) -> bool:
        # Cursor runs Claude Code's hooks as well, but has neither its tools nor its limit on blocked stops.
        return "cursor_version" in event

    def folder(self, event: dict[str, Any]) -> Path:
        # `cwd` follows the agent's shell around, while the MCP server stays where the conversation began.
        return Path(os.environ.get("CLAUDE_PROJECT_DIR") or super().folder(event))

    def moved_to(self, event: dict[str, Any]) -> Path | None:
        name, cwd = event["hook_event_name"], super().folder(event)
        if name == "PostToolUse" and event.get("tool_name") in ("EnterWorktree", "ExitWorktree"):
            return cwd
        if name not in ("SessionStart", "UserPromptSubmit"):
            return None
        # A conversation that is cleared or resumed in a worktree calls no tool to get there. Its transcript is filed
        # under the name of the folder that it belongs to, which a `cd` does not change.
        filed_under = Path(event.get("transcript_path") or "").parent.name
        return next((folder for folder in (cwd, *cwd.parents) if _transcripts_name(folder) == filed_under), None)

    def calls_compass(self, event: dict[str, Any]) -> bool:
        return event["hook_event_name"] == "PreToolUse" and str(event.get("tool_name")).startswith(_OUR_TOOLS)

    def steps_after(self, event: dict[str, Any], before: Steps) -> Steps | None:
        tool, given, result = event["tool_name"], event["tool_input"], event["tool_response"]
        if tool == "TodoWrite":
            return whole_list(event, given["todos"], "content")
        if tool == "TaskList":
            changed = {task["id"]: step(task["subject"], task["status"]) for task in result["tasks"]}
        elif tool == "TaskCreate":
            changed = {**before, result["task"]["id"]: step(given["subject"], "pending")}
        elif result["success"] and (known := before.get(result["taskId"])):
            known = {**known, "title": given.get("subject") or known["title"]}
            changed = {
                **before,
                result["taskId"]: step(known["title"], given["status"]) if "status" in given else known,
            }
        else:
            return None
        # Ids count up, and the hooks of tasks that were created together may run in any order.
        return {key: each for key in sorted(changed, key=lambda key: (len(key), key)) if (each := changed[key])}

    def failure(self, event: dict[str, Any]) -> object:
        if event.get("hook_event_name") == "StopFailure":
            return event.get("error")
        # With no terminal it exits before StopFailure's hook has run.
        ends_headless = event.get("hook_event_name") == "SessionEnd" and self.is_headless()
        return _last_message(event.get("transcript_path") or "").get("error") if ends_headless else None

    def subagent_fields(self, tool_name: str) -> Mapping[str, str]:
        return _SUBAGENT_FIELDS.get(tool_name, {})

    def reply(self, event_name: str, action: Action, text: str) -> dict[str, Any]:
        # Context keeps the turn going as a block does, and is not shown to the person as a hook's error.
        return super().reply(event_name, "context" if action == "block" else action, text)

    def is_headless(self) -> bool:
        return os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")

    def watch_permission_prompt(self, event: dict[str, Any]) -> dict[str, Any] | None:
        from compass.agent import open_prompts

        pid, appears_by = int(os.environ["CLAUDE_PID"]), time.monotonic() + _PROMPT_APPEARS_SECONDS
        while _status(pid) != "waiting" and time.monotonic() < appears_by:
            if open_prompts.of(event["session_id"]):  # A subagent's dialog does not appear while it is in the inbox.
                appears_by = time.monotonic() + _PROMPT_APPEARS_SECONDS
            time.sleep(_POLL_SECONDS)
        outcome = "dismissed" if _status_after_dialog(pid) == "idle" else "answered"
        return {**event, "hook_event_name": "PermissionRequest", "source": outcome}

    def describe_prompt(self, event: dict[str, Any]) -> Content | None:
        from compass.agent import prompts

        tool, given, folder = event["tool_name"], event["tool_input"], Path(event["cwd"])
        asker = {"asked by the subagent": event.get("agent_type", "")} if event.get("agent_id") else {}

        def rest(*shown: str) -> dict[str, object]:
            return {**asker, **prompts.without(given, *shown)}

        if tool in ("Bash", "PowerShell"):
            return prompts.command(given["command"], {"folder": str(folder), **rest("command")})
        if tool == "Write":
            return prompts.write(folder / given["file_path"], given["content"], rest("file_path", "content"))
        if tool == "Edit":
            file, old, new = folder / given["file_path"], given["old_string"], given["new_string"]
            others = rest("file_path", "old_string", "new_string", "replace_all")
            return prompts.edit(file, old, new, others, everywhere=bool(given.get("replace_all")))
        if tool == "ExitPlanMode":
            return prompts.plan(given.get("plan", ""), rest("plan", "planFilePath"))
        if tool == "AskUserQuestion":
            return prompts.questions(given["questions"], "multiSelect", rest("questions"))
        return prompts.tool(rest())

    def dialog(self, event: dict[str, Any]) -> Dialog:
        if self.is_headless():
            return Dialog.NO_TERMINAL
        return Dialog.HIDDEN if event.get("agent_id") else Dialog.SHOWN

    def wait_until_dialog_closes(self, event: dict[str, Any]) -> bool:
        # It ends the hook after Escape, but not after "Yes".
        pid = int(os.environ["CLAUDE_PID"])
        while _status(pid) != "waiting":
            time.sleep(_POLL_SECONDS)
        _status_after_dialog(pid)
        return True

    def decide_prompt(self, event: dict[str, Any], decision: Decision) -> dict[str, Any]:
        from compass.agent import prompts

        reply, given = super().decide_prompt(event, decision), event["tool_input"]
        if decision.answers:
            answers = zip(given["questions"], prompts.chosen(given["questions"], decision.answers))
            given = {**given, "answers": {asked["question"]: ", ".join(words) for asked, words in answers if words}}
        if decision.allow and event["tool_name"] in ("AskUserQuestion", "ExitPlanMode"):
            reply["hookSpecificOutput"]["decision"]["updatedInput"] = given  # Without it, their dialogs stay open.
        return reply

    def wake(self, session_id: str, text: str) -> bool:
        print(text, file=sys.stderr, flush=True)
        return True


def _settings_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser().absolute()


def _last_message(transcript: str) -> dict[str, Any]:
    try:
        with Path(transcript).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            entries = map(json.loads, reversed(file.readlines()[1:]))
            return next((entry for entry in entries if entry.get("type") in ("user", "assistant")), {})
    except (OSError, ValueError):
        return {}


def _transcripts_name(folder: Path) -> str:
    return re.sub(r"[^a-zA-Z0-9]", "-", str(folder))


def _status_after_dialog(pid: int) -> str | None:
    # Two readings must agree, because it may be busy for a moment on its way to being idle.
    earlier = None
    while (status := _status(pid)) in ("waiting", None) or status != earlier:
        earlier = status
        time.sleep(_POLL_SECONDS)
    return status


def _status(pid: int) -> str | None:
    """`busy`, `waiting` or `idle`, from the file that Claude Code keeps for each running process.

    None while the file is half written. Raises `OSError` once the process or the file is gone.
    """
    os.kill(pid, 0)
    try:
        return str(json.loads((_settings_folder() / f"sessions/{pid}.json").read_bytes())["status"])
    except ValueError:
        return None


HARNESS = ClaudeCode()
