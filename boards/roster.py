"""The roster: a line for each agent in a scope."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from django.utils import timezone

from asks.selectors import open_counts
from boards import summaries
from boards.inputs import RosterQuery, Scope
from boards.paging import in_use_first
from boards.refs import queries, states
from boards.schemas import Roster
from boards.summaries import AgentSummary
from compass.accounts.models import Account
from compass.accounts.schemas import tidy_handle
from compass.accounts.selectors import access_agent, seen_one_by_one
from compass.core import paging
from compass.core.serialization import JsonData

E = TypeVar("E")


def roster(viewer: Account, query: RosterQuery) -> JsonData[Roster]:
    """Returns a page of the agents in the query's scope, ordered by handle, with dormant ones after the rest."""
    centre = _centre(viewer, query.agent)
    scope = query.scope or (Scope.NEIGHBORHOOD if viewer.is_agent or query.agent else Scope.ALL)
    read = partial(summaries.page, viewer.pk) if scope == Scope.ALL else partial(_part_of_tree, viewer, scope, centre)
    agents, mark = in_use_first(viewer, query, paging.read_cursor(query.cursor, str) if query.cursor else "", read)
    handles = {agent.id: agent.handle for agent in _with_ancestors(viewer, agents)}
    now, ids = timezone.now(), [agent.id for agent in agents]
    waiting = queries.pull_requests_waiting_on_operator(viewer, ids)
    asks = open_counts(viewer) if any(agent.has_open_ask for agent in agents) else {}
    entries = [_entry(agent, handles, waiting.get(agent.id), asks.get(agent.id, 0), now) for agent in agents]
    cursor = None if mark is None else paging.cursor_at(mark + agents[-1].handle)
    return JsonData(Roster, {"results": entries, "next": cursor})


def as_tree(entries: Sequence[E], key: Callable[[E], object], parent: Callable[[E], object]) -> Iterator[tuple[int, E]]:
    """Yields each entry after its parent, with its depth. One whose parent is not among them is a root."""
    present = set(map(key, entries))
    children = defaultdict(list)
    for entry in reversed(entries):
        children[parent(entry) if parent(entry) in present else None].append(entry)
    pending = [(0, root) for root in children[None]]
    while pending:
        depth, entry = pending.pop()
        yield depth, entry
        pending += [(depth + 1, child) for child in children[key(entry)]]


def _centre(viewer: Account, handle: str) -> Account | None:
    """Returns the agent that the scope is relative to, or None for a user who names none."""
    if tidy_handle(handle) in ("", "me", viewer.handle):
        return viewer if viewer.is_agent else None
    return access_agent(viewer, handle, "agent")


def _part_of_tree(
    viewer: Account, scope: Scope, centre: Account | None, dormant: bool, after: str, count: int
) -> list[AgentSummary]:
    """Like `summaries.page`, for a scope that depends on who is whose parent."""
    fleet = summaries.fleet(viewer.pk, with_dormant=dormant)
    in_scope = _in_scope(_with_ancestors(viewer, fleet), scope, centre, viewer)
    later = [agent for agent in fleet if agent.id in in_scope and agent.dormant == dormant and agent.handle > after]
    return later[:count]


def _with_ancestors(viewer: Account, agents: list[AgentSummary]) -> list[AgentSummary]:
    """Adds the dormant and retired agents above these, which are not listed but hold the tree together."""
    found, looked_for = agents, {agent.id for agent in agents}
    while missing := {agent.parent_id for agent in found if agent.parent_id} - looked_for:
        looked_for |= missing
        found = summaries.of(seen_one_by_one(viewer).filter(pk__in=missing))
        agents = [*agents, *found]
    return agents


def _in_scope(fleet: list[AgentSummary], scope: Scope, centre: Account | None, viewer: Account) -> set[int]:
    """Returns the ids of the agents in the scope. Without a `centre`, a user's neighborhood is their top agents."""
    children: defaultdict[int | None, list[int]] = defaultdict(list)
    for agent in fleet:
        if agent.owner_id == (centre.owner_id if centre else viewer.pk):
            children[agent.parent_id].append(agent.id)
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
    agent: AgentSummary, handles: dict[int, str], waiting: tuple[int, list[str | None]] | None, asks: int, now: datetime
) -> dict[str, Any]:
    summary, state = agent.summary, agent.presence(now)
    waits = summary["operator_waits"]
    return {
        "handle": agent.handle,
        "display_name": agent.display_name,
        "owner": agent.owner,
        "parent": handles.get(agent.parent_id or 0),
        "presence": state,
        "last_seen_at": agent.last_seen_at,
        "activity": agent.activity,
        "dormant": agent.dormant,
        "stopped": agent.stop_reason if agent.is_stopped else None,
        "board": {
            "focus": summary["focus"],
            "steps": summary["steps"],
            "task_count": summary["task_count"],
            "task_counts": summary["task_counts"],
            "waiting_on_operator": states.waiting_count(*waiting, waits) if waiting else len(waits),
            "open_asks": asks,
            "halt": summary["halt"],
            "written_at": agent.written_at,
            "stale": summaries.is_stale(state, agent.unwritten_since, now),
        },
    }
