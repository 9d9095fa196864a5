"""The roster: a line for each agent in a scope."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, TypeVar

from django.utils import timezone

from asks.selectors import open_counts
from boards import derived, summaries, ties
from boards.inputs import RosterQuery, Scope
from boards.schemas import Roster
from boards.summaries import Member
from compass.accounts.models import Account
from compass.accounts.schemas import tidy_handle
from compass.accounts.selectors import no_agent
from compass.core import paging
from compass.core.serialization import JsonData

E = TypeVar("E")


def roster(viewer: Account, query: RosterQuery) -> JsonData[Roster]:
    """In the order of handles."""
    fleet = summaries.fleet(viewer.pk)
    scope = query.scope or (Scope.NEIGHBORHOOD if viewer.is_agent or query.agent else Scope.ALL)
    after = paging.read_cursor(query.cursor, str) if query.cursor else ""
    in_scope = _in_scope(fleet, scope, _centre(viewer, query.agent, fleet), viewer)
    members = [member for member in fleet if member.id in in_scope and not member.retired and member.handle > after]
    members, cursor = paging.split(members, query.limit, lambda member: member.handle)
    handles = {member.id: member.handle for member in fleet}
    now = timezone.now()
    waiting = ties.waiting_on_operator()
    asks = open_counts(viewer) if any(member.has_open_ask for member in members) else {}
    entries = [_entry(member, handles, waiting.get(member.id), asks.get(member.id, 0), now) for member in members]
    return JsonData(Roster, {"results": entries, "next": cursor})


def as_tree(entries: Sequence[E], key: Callable[[E], object], parent: Callable[[E], object]) -> Iterator[tuple[int, E]]:
    """Each entry under its parent, with its depth. One whose parent is not among them is a root."""
    present = set(map(key, entries))
    children = defaultdict(list)
    for entry in reversed(entries):
        children[parent(entry) if parent(entry) in present else None].append(entry)
    pending = [(0, root) for root in children[None]]
    while pending:
        depth, entry = pending.pop()
        yield depth, entry
        pending += [(depth + 1, child) for child in children[key(entry)]]


def _centre(viewer: Account, handle: str, fleet: list[Member]) -> Member | None:
    """The agent that the scope is seen from. A user who names none stands above their own roots."""
    wanted = viewer.handle if tidy_handle(handle) in ("", "me") else tidy_handle(handle)
    centre = next((member for member in fleet if member.handle == wanted), None)
    if centre is None and wanted != viewer.handle:
        raise no_agent(handle, "agent")
    return centre


def _in_scope(fleet: list[Member], scope: Scope, centre: Member | None, viewer: Account) -> set[int]:
    if scope == Scope.ALL:
        return {member.id for member in fleet}
    children: defaultdict[int | None, list[int]] = defaultdict(list)
    for member in fleet:
        if member.owner_id == (centre.owner_id if centre else viewer.pk):
            children[member.parent_id].append(member.id)
    if scope == Scope.NEIGHBORHOOD:
        if centre is None:
            return set(children[None])
        return {*children[centre.parent_id], *children[centre.id], centre.parent_id or centre.id}
    if scope == Scope.OWNER or centre is None:
        return {agent_id for siblings in children.values() for agent_id in siblings}
    subtree = [centre.id]
    for agent_id in subtree:
        subtree += children[agent_id]
    return set(subtree)


def _entry(
    member: Member, handles: dict[int, str], waiting: tuple[int, list[str | None]] | None, asks: int, now: datetime
) -> dict[str, Any]:
    summary, state = member.summary, member.presence(now)
    waits = summary["operator_waits"]
    return {
        "handle": member.handle,
        "display_name": member.display_name,
        "owner": member.owner,
        "parent": handles.get(member.parent_id or 0),
        "presence": state,
        "last_seen_at": member.last_seen_at,
        "activity": member.activity,
        "board": {
            "focus": summary["focus"],
            "task_count": summary["task_count"],
            "task_counts": summary["task_counts"],
            "waiting_on_operator": derived.waiting_count(*waiting, waits) if waiting else len(waits),
            "open_asks": asks,
            "halt": summary["halt"],
            "written_at": member.written_at,
            "stale": derived.is_stale(state, member.written_at, now),
        },
    }
