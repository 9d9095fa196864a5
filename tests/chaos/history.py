"""What history must hold: one entry for each change that an actor knows to have happened, and no other."""

from collections import Counter
from typing import NamedTuple


class Change(NamedTuple):
    kind: str
    agent: str
    subject: str | int
    """An ask's id, or else the title."""
    outcome: str | None = None
    """The other agent of a hand-over, or else the state of a task or an approval."""


def entries(owner, handles):
    return list(owner.listed("history?limit=500&" + "&".join(f"agent={handle}" for handle in handles)))


def differences(stored, expected):
    """Which gates Compass saw depends on when it happened to look, so no actor can know those entries."""
    found = Counter(_change(entry) for entry in stored if entry["kind"] != "pull_request_gate_changed")
    wanted = Counter(expected)
    named = {"missing": wanted - found, "doubled or false": found - wanted}
    return {name: list(changes) for name, changes in named.items() if changes}


def split_stories(stored):
    """Returns the tasks that a hand-over gave a second `task_id`."""
    handed_over = {entry["title"] for entry in stored if entry["kind"] == "task_received"}
    stories = {(entry["title"], entry["task_id"]) for entry in stored if entry["title"] in handed_over}
    return [title for title, count in Counter(title for title, _ in stories).items() if count > 1]


def _change(entry):
    state = entry["state"] if entry["kind"].startswith(("task_", "approval_")) else None
    return Change(entry["kind"], entry["agent"], entry["ask_id"] or entry["title"], entry["other_agent"] or state)
