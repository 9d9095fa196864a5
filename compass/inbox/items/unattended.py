"""`unattended`: work whose next move is an agent's, when that agent is not there to make it."""

from collections.abc import Iterator
from typing import Any

from boards.refs import queries
from boards.refs.states import LinkedPullRequest
from boards.schemas import WaitingOn
from boards.summaries import AgentSummary
from compass.accounts.presence import Presence
from compass.inbox.items.base import item_id
from compass.inbox.items.pull_requests import as_shown, meet_agents, standing_links
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Item, Kind
from forge.gates import Gate
from forge.models import RefName

AUTHORS_MOVE = (Gate.DRAFT, Gate.CONFLICTS, Gate.CHECKS_FAILED, Gate.CHANGES_REQUESTED)


def find(scope: Scope) -> Iterator[Item]:
    """An agent that has stopped has an item already, which covers all of its work."""
    covered = {agent.handle for agent in scope.fleet if agent.is_stopped}
    yield from _pull_requests(scope, covered)
    for agent in _gone(scope, covered):
        for entry in agent.summary["cleared_waits"]:
            if entry["on"] != WaitingOn.OPERATOR:  # That has an item of its own.
                yield _wait_item(agent, entry, entry["cleared_at"], "its wait has cleared, but it is offline")
    yield from _waits_on_the_absent(scope, covered)


def _gone(scope: Scope, covered: set[str]) -> list[AgentSummary]:
    present = _present(scope, covered)
    return [agent for agent in scope.agents if agent.last_seen_at and agent.id not in present]


def _present(scope: Scope, covered: set[str]) -> set[int]:
    offline = Presence.OFFLINE
    return {agent.id for agent in scope.fleet if scope.presence[agent.handle] != offline or agent.handle in covered}


def _pull_requests(scope: Scope, covered: set[str]) -> Iterator[Item]:
    """Agents that made a pull request or are on its branch can mend it. If there is none, so can any that name it."""
    found = queries.pull_requests_of_the_absent(scope.viewer, AUTHORS_MOVE, *scope.window, _present(scope, covered))
    if not found:
        return
    unused, present = meet_agents(scope, found), _present(scope, covered)
    has_an_item = {(item.ref, item.since) for item in scope.found.values() if item.kind == Kind.REVIEW}
    absent = {agent.id: (agent.handle, "offline") for agent in _gone(scope, covered)}
    absent |= {pk: (agent.handle, "retired" if agent.retired_at else "dormant") for pk, agent in unused.items()}
    only_waiting = {(agent.id, entry["ref"]) for agent in scope.fleet for entry in agent.summary["agent_waits"]}
    for row in found:
        if (row.ref, row.gate_since) in has_an_item or row.owner_id in present:
            continue
        if row.readable or not scope.team:
            links = standing_links(row, unused)
            makers = [link.agent_id for link in links if link.named_as is None]
            authors = makers or [link.agent_id for link in links if link not in only_waiting]
            if present.isdisjoint(authors) and (left := [absent[pk] for pk in authors if pk in absent]):
                yield _pull_request_item(as_shown(row), *left[0])


def _waits_on_the_absent(scope: Scope, covered: set[str]) -> Iterator[Item]:
    """A wait for a pull request that Compass follows is left out, as that is someone's move in its own right."""
    waits = [(agent, entry) for agent in scope.agents for entry in agent.summary["agent_waits"]]
    scope.include(handles=(entry["agent"] for _, entry in waits))
    stuck = [
        (agent, entry)
        for agent, entry in waits
        if scope.presence.get(entry["agent"], Presence.OFFLINE) == Presence.OFFLINE and entry["agent"] not in covered
    ]
    refs = [entry["ref"] for _, entry in stuck if entry["ref"]]
    pull_requests = set(RefName.objects.filter(ref__in=refs, issue=None).values_list("ref", flat=True) if refs else [])
    for agent, entry in stuck:
        if entry["ref"] not in pull_requests:
            where = "offline" if entry["agent"] in scope.presence else "not a running agent"
            yield _wait_item(agent, entry, entry["since"], f"it waits on @{entry['agent']}, which is {where}")


def _pull_request_item(row: LinkedPullRequest, handle: str, absence: str) -> Item:
    return Item(
        id=item_id(Kind.UNATTENDED, row.ref, row.gate_since.timestamp()),
        kind=Kind.UNATTENDED,
        agent=handle,
        ref=row.ref,
        title=row.title,
        detail=f"{row.gate_reason} · its agent is {absence}",
        since=row.gate_since,
        observed_at=row.observed_at,
    )


def _wait_item(agent: AgentSummary, entry: dict[str, Any], since: Any, detail: str) -> Item:
    return Item(
        id=item_id(Kind.UNATTENDED, agent.id, entry["task_key"], entry["agent"], entry["ref"], since),
        kind=Kind.UNATTENDED,
        agent=agent.handle,
        ref=entry["ref"],
        title=entry["what"] or entry["task_title"],
        detail=detail,
        since=since,
        task_key=entry["task_key"],
    )
