"""`deadlock`: agents that wait on each other in a circle."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from compass.inbox.items.base import item_id
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Item, Kind

Waits = Mapping[str, Mapping[str, Any]]
"""By the handle of an agent, then by that of one that it waits on: the wait."""


def find(scope: Scope) -> Iterator[Item]:
    """Circles that share an agent make one item. It is credited to the agent whose wait is the latest."""
    waits = {
        agent.handle: {entry["agent"]: entry for entry in entries if entry["agent"] != agent.handle}
        for agent in scope.fleet
        if (entries := agent.summary["agent_waits"])
    }
    reach = {handle: _reachable(waits, handle) for handle in waits}
    knots = {frozenset(other for other in reach[handle] if handle in reach.get(other, ())) for handle in waits}
    wanted = {agent.handle for agent in scope.agents}
    for knot in knots:
        if knot & wanted:
            yield _item(waits, knot, wanted)


def _reachable(waits: Waits, start: str) -> set[str]:
    found: set[str] = set()
    frontier = {start}
    while frontier := {other for handle in frontier for other in waits.get(handle, ())} - found:
        found |= frontier
    return found


def _item(waits: Waits, knot: frozenset[str], wanted: set[str]) -> Item:
    inside = [(handle, entry) for handle in sorted(knot) for other, entry in waits[handle].items() if other in knot]
    inside.sort(key=lambda each: datetime.fromisoformat(each[1]["since"]))
    handle, entry = next(each for each in reversed(inside) if each[0] in wanted)
    *others, last = (f"@{each}" for each in sorted(knot))
    since = inside[-1][1]["since"]
    return Item(
        id=item_id(Kind.DEADLOCK, sorted(knot), since),
        kind=Kind.DEADLOCK,
        agent=handle,
        title=f"{', '.join(others)} and {last} wait on each other",
        detail=" · ".join(_describe(*each) for each in inside),
        since=since,
        task_key=entry["task_key"],
    )


def _describe(handle: str, entry: Mapping[str, Any]) -> str:
    subject = " ".join(filter(None, [entry["ref"], entry["what"]]))
    return f"@{handle} waits on @{entry['agent']}" + (f" for {subject}" if subject else "")
