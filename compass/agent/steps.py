"""Keeps a copy of a conversation's to-do list, and adds it to reports where the person shares `steps`.

Some harnesses report one change at a time. The copy lets every report carry the whole list, so a lost one is made up
for by the next, or at the end of the turn.
"""

from __future__ import annotations

import json
import time

from compass.agent import state
from compass.agent.disclosure import text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from compass.agent.harnesses.base import Harness, Steps

MAX_STEPS = 30
MAX_TITLE = 120


def after_change(harness: Harness, event: dict[str, Any]) -> dict[str, Any]:
    """The report's fields for an event of one of the harness's `step_tools`."""
    note = state.note("steps", event["session_id"])
    with state.locked("steps"):  # Tool calls that are made together have hooks that run together.
        before = json.loads(note.read_bytes())["steps"] if note.exists() else {}
        after = harness.steps_after(event, before)
        if after is None or after == before:
            return {}
        revision = time.time_ns() // 1000
        state.leave_note(note, json.dumps({"steps": after, "revision": revision}))
    return _fields(after, revision)


def at_stop(session_id: str, *, shared: bool) -> dict[str, Any]:
    """The report's fields at the end of a turn. Once the person has stopped sharing, they take the list away."""
    note = state.note("steps", session_id)
    if not note.exists():
        return {}
    saved = json.loads(note.read_bytes())
    if not shared or all(step["state"] == "done" for step in saved["steps"].values()):
        note.unlink()  # What a later turn adds to a finished list is a new list.
    return _fields(saved["steps"], saved["revision"]) if shared else _fields({}, saved["revision"] + 1)


def _fields(steps: Steps, revision: int) -> dict[str, Any]:
    titled = [
        {"title": title, "state": step["state"]}
        for step in steps.values()
        if (title := " ".join(text_at(step, "title").split())[:MAX_TITLE])
    ]
    # Of a longer list, what is still to do says more than what was done first.
    first_open = next((place for place, step in enumerate(titled) if step["state"] != "done"), len(titled))
    start = min(first_open, max(len(titled) - MAX_STEPS, 0))
    return {"steps": titled[start : start + MAX_STEPS], "steps_revision": revision}
