"""Follows a conversation into another worktree, so that its hooks and its tools both act as that worktree's agent.

The harness does not restart its MCP server when a conversation moves. So the hook before each of Compass's tools
leaves a note of the conversation's folder under the call's id, and the bridge reads it. Where calls have no id,
the bridge finds the conversation's id in its environment, and reads the note of the conversation's last move.
"""

from __future__ import annotations

import os
from pathlib import Path

from compass.agent import harnesses, identity, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from compass.agent.harnesses.base import Harness
    from compass.agent.identity import Seat


def seat(harness: Harness, event: dict[str, Any]) -> Seat | None:
    """The seat of the folder that the conversation last moved to, or else of the one where it began."""
    return identity.find(_read(_moved_note(event)) or harness.folder(event))


def follow(harness: Harness, event: dict[str, Any]) -> tuple[Seat | None, Seat | None]:
    """Returns the conversation's seat after this event, and the seat of the agent that it has just left, if any."""
    before = seat(harness, event)
    folder = None if event.get("agent_id") else harness.moved_to(event)
    after = identity.find(folder) if folder else None
    # A worktree that is not connected has no agent to become.
    if after is None:
        return before, None
    # A bridge that goes by the session may have started in another folder, so it needs the note even without a move.
    if before and before.folder == after.folder and not harness.session_variable:
        return before, None
    state.leave_note(_moved_note(event), str(after.folder))
    return after, before if before and before.login() not in (None, after.login()) else None


def forget(event: dict[str, Any]) -> None:
    """Clears up when a conversation ends."""
    _moved_note(event).unlink(missing_ok=True)
    state.running_note(event["session_id"]).unlink(missing_ok=True)
    state.forget_old_notes()


def announce_call(call_id: str, caller: Seat) -> None:
    state.leave_note(state.note("call", call_id), str(caller.folder))


def caller(meta: dict[str, Any]) -> Seat | None:
    """The seat that a hook announced for the tool call with this `_meta`."""
    # The harness is named, because another that is started from its shell inherits its variables.
    if harness := harnesses.of_this_bridge():
        session = os.environ.get(harness.session_variable)
        if session and (folder := _read(_moved_note({"session_id": session}))):
            return identity.find(folder)
    for name in harnesses.NAMES:
        call_id = meta.get(harnesses.get(name).call_id_key)
        if call_id and (folder := _read(note := state.note("call", str(call_id)))):
            note.unlink(missing_ok=True)
            return identity.find(folder)
    return None


def _moved_note(event: dict[str, Any]) -> Path:
    return state.note("moved", event["session_id"])


def _read(note: Path) -> Path | None:
    try:
        return Path(note.read_text(encoding="utf-8"))
    except FileNotFoundError:
        return None
