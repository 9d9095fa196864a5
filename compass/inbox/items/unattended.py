"""`unattended`: work whose next move is an agent's, when that agent is not there to make it."""

from collections.abc import Iterator, Sequence
from typing import Any

from boards.board_refs import BoardRef
from boards.schemas import WaitingOn
from boards.summaries import AgentSummary
from compass.accounts.presence import Presence
from compass.inbox.items.base import Scope, item_id
from compass.inbox.items.pull_requests import at_gates, without_forge_text
from compass.inbox.schemas import Item, Kind
from forge.gates import Gate
from forge.models import RefName

AUTHORS_MOVE = (Gate.DRAFT, Gate.CONFLICTS, Gate.CHECKS_FAILED, Gate.CHANGES_REQUESTED)


def find(scope: Scope) -> Iterator[Item]:
    """An agent that has stopped has an item already, which covers all of its work."""
    covered = {agent.handle for agent in scope.fleet if agent.is_stopped}
    gone = {
        agent.id: agent
        for agent in scope.agents
        if agent.last_seen_at and scope.presence[agent.handle] == Presence.OFFLINE and agent.handle not in covered
    }
    yield from _pull_requests(scope, gone, covered)
    for agent in gone.values():
        for entry in agent.summary["cleared_waits"]:
            if entry["on"] != WaitingOn.OPERATOR:  # That has an item of its own.
                yield _wait_item(agent, entry, entry["cleared_at"], "its wait has cleared, but it is offline")
    yield from _waits_on_the_absent(scope, covered)


def _pull_requests(scope: Scope, gone: dict[int, AgentSummary], covered: set[str]) -> Iterator[Item]:
    """Agents that made a pull request or are on its branch can mend it. If there is none, so can any that name it."""
    present = {
        agent.id for agent in scope.fleet if scope.presence[agent.handle] != Presence.OFFLINE or agent.handle in covered
    }
    has_an_item = {item.ref for item in scope.found.values() if item.kind == Kind.REVIEW}
    by_ref: dict[str, list[BoardRef]] = {}
    found, unused = at_gates(scope, AUTHORS_MOVE)
    absent = {pk: (agent.handle, "offline") for pk, agent in gone.items()}
    absent |= {pk: (agent.handle, "retired" if agent.retired_at else "dormant") for pk, agent in unused.items()}
    for row, shown in found:
        if (shown or not scope.team) and row.ref not in has_an_item:
            by_ref.setdefault(row.ref, []).append(row if shown else without_forge_text(row))
    for rows in by_ref.values():
        authors = [row for row in rows if row.named_as is None] or _working_on(rows, scope.fleet)
        left = [row for row in authors if row.agent_id in absent]
        if left and present.isdisjoint(row.agent_id for row in authors):
            yield _pull_request_item(left[0], *absent[left[0].agent_id])


def _working_on(rows: list[BoardRef], agents: Sequence[AgentSummary]) -> list[BoardRef]:
    """Leaves out the agents that only wait on another for it."""
    waiting = {(agent.id, entry["ref"]) for agent in agents for entry in agent.summary["agent_waits"]}
    return [row for row in rows if (row.agent_id, row.named_as) not in waiting]


def _waits_on_the_absent(scope: Scope, covered: set[str]) -> Iterator[Item]:
    """A wait for a pull request that Compass follows is left out, as that is someone's move in its own right."""
    stuck = [
        (agent, entry)
        for agent in scope.agents
        for entry in agent.summary["agent_waits"]
        if scope.presence.get(entry["agent"], Presence.OFFLINE) == Presence.OFFLINE and entry["agent"] not in covered
    ]
    followed = RefName.objects.filter(ref__in=[entry["ref"] for _, entry in stuck if entry["ref"]], issue=None)
    pull_requests = set(followed.values_list("ref", flat=True))
    for agent, entry in stuck:
        if entry["ref"] not in pull_requests:
            where = "offline" if entry["agent"] in scope.presence else "not a running agent"
            yield _wait_item(agent, entry, entry["since"], f"it waits on @{entry['agent']}, which is {where}")


def _pull_request_item(row: BoardRef, handle: str, absence: str) -> Item:
    assert row.gate_since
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
