"""The prompts of a conversation that wait in the inbox, kept in a note so that its other hooks can close them."""

from __future__ import annotations

import json
from collections.abc import Callable

from compass.agent import prompts, state
from compass.agent.harnesses.base import Kind, SubagentKind, look_up

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from compass.agent.harnesses.base import Harness

    Prompts = dict[str, dict[str, Any]]  # By the key of the waiting hook.

_BETWEEN_TURNS = (Kind.START, Kind.PROMPT, Kind.STOP, Kind.INTERRUPTED)


def add(key: str, event: dict[str, Any], kind: str) -> None:
    # A question or a plan comes back with another input than it went with, and never waits beside a second one.
    given = None if kind in ("questions", "plan") else prompts.digest(event.get("tool_input"))
    prompt = {"subagent": event.get("agent_id"), "tool": event.get("tool_name"), "input": given}
    _change(event["session_id"], lambda waiting: {**waiting, key: prompt})


def remove(key: str, session_id: str) -> None:
    _change(session_id, lambda waiting: {each: prompt for each, prompt in waiting.items() if each != key})


def of(session_id: str) -> Prompts:
    try:
        waiting: Prompts = json.loads(state.prompts_note(session_id).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return waiting


def closed_by(harness: Harness, event: dict[str, Any]) -> list[str]:
    """Removes the prompts that cannot still be open if this event has happened, and returns their keys."""
    keys = [key for key, prompt in of(event["session_id"]).items() if _is_over(prompt, harness, event)]
    for key in keys:
        remove(key, event["session_id"])
    return keys


def _is_over(prompt: dict[str, Any], harness: Harness, event: dict[str, Any]) -> bool:
    kind = look_up(harness.events, event)
    if kind is Kind.END:
        return True
    if prompt["subagent"] != event.get("agent_id"):
        return False
    if kind is Kind.TOOL_RESULT:  # Of this call only, since calls that are made together have a prompt each.
        same_input = prompt["input"] in (None, prompts.digest(event.get("tool_input")))
        return same_input and prompt["tool"] == event.get("tool_name")
    return kind in _BETWEEN_TURNS or look_up(harness.subagent_events, event) is SubagentKind.COMPLETED


def _change(session_id: str, change: Callable[[Prompts], Prompts]) -> None:
    note = state.prompts_note(session_id)
    with state.locked("prompts"):
        if waiting := change(of(session_id)):
            state.leave_note(note, json.dumps(waiting))
        else:
            note.unlink(missing_ok=True)
