"""Picks from a hook event the little that the server may see. Whatever is not named here stays on this machine."""

from __future__ import annotations

from compass.agent import MARK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_LENGTH = 200

_IDS_AND_NAMES = (
    "hook_event_name",
    "session_id",
    "prompt_id",
    "turn_id",
    "timestamp",
    "source",
    "notification_type",
    "tool_name",
    "tool_use_id",
    "agent_id",
    "agent_type",
)

_CLAUDE_SPAWN = {
    "child_type": "tool_input.subagent_type",
    "child_description": "tool_input.description",
    "child_id": "tool_response.agentId",
}

# For each harness, the tools that start or end a subagent, and where their events name that subagent.
_SUBAGENT_TOOLS: dict[str, dict[str, dict[str, str]]] = {
    "claude": {"Agent": _CLAUDE_SPAWN, "Task": _CLAUDE_SPAWN, "TaskStop": {"child_id": "tool_input.task_id"}},
    "codex": {
        "collaborationspawn_agent": {"child_description": "tool_input.task_name"},
        "multi_agent_v1close_agent": {"child_id": "tool_input.target"},
    },
    "gemini": {
        "invoke_agent": {"child_type": "tool_input.agent_name", "child_status": "tool_response.returnDisplay.state"}
    },
}
_OMP_SUBAGENT = {
    "child_id": "subagent.id",
    "child_type": "subagent.agent",
    "child_description": "subagent.description",
    "child_status": "subagent.status",
}


def disclose(harness: str, event: dict[str, Any]) -> dict[str, Any]:
    paths = {name: name for name in _IDS_AND_NAMES}
    paths.update(_OMP_SUBAGENT if harness == "omp" else _SUBAGENT_TOOLS[harness].get(_text(event, "tool_name"), {}))
    report: dict[str, Any] = {name: text for name, path in paths.items() if (text := _text(event, path))}
    if _text(event, "prompt").startswith(MARK):
        report["echo"] = True
    if isinstance(tasks := event.get("background_tasks"), list):
        report["background_ids"] = [
            _text(task, "id") for task in tasks if _text(task, "status") in ("running", "pending")
        ]
    return report


def _text(value: object, path: str) -> str:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    if not isinstance(value, str):
        return ""
    # The server refuses a NUL or half a surrogate pair, and a cut description must not cost the whole event.
    return value[:MAX_LENGTH].replace("\0", "").encode(errors="ignore").decode()
