"""Builds the report that a hook sends: only the fields named here or by the harness's module leave the machine."""

from __future__ import annotations

from compass.agent import MARK, harnesses

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_LENGTH = 200
MAX_CODE_LENGTH = 40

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


def disclose(harness: str, event: dict[str, Any]) -> dict[str, Any]:
    paths = {name: name for name in _IDS_AND_NAMES}
    paths.update(harnesses.get(harness).subagent_fields(text_at(event, "tool_name")))
    report: dict[str, Any] = {name: text for name, path in paths.items() if (text := text_at(event, path))}
    codes = {"failure": harnesses.get(harness).failure(event)}
    if report.get("hook_event_name") == "SessionEnd":
        codes["reason"] = event.get("reason")
    report.update({name: code for name, code in codes.items() if _is_code(code)})
    if text_at(event, "prompt").startswith(MARK):
        report["echo"] = True
    if isinstance(tasks := event.get("background_tasks"), list):
        report["background_ids"] = [
            text_at(task, "id") for task in tasks if text_at(task, "status") in ("running", "pending")
        ]
    return report


def _is_code(value: object) -> bool:
    """A single word. An error's message may quote a prompt or a file, and stays on the machine."""
    return isinstance(value, str) and value.isascii() and value.isidentifier() and len(value) <= MAX_CODE_LENGTH


def text_at(value: object, path: str) -> str:
    """The string at a dotted path, made fit to send, or "" if there is none."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    if not isinstance(value, str):
        return ""
    # The server refuses a NUL or half a surrogate pair, and a cut description must not cost the whole event.
    return value[:MAX_LENGTH].replace("\0", "").encode(errors="ignore").decode()
