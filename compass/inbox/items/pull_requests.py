"""`review`, `enqueue` and `queue`: a pull request at a gate that only a person can open."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from boards.refs import queries
from boards.refs.states import Link, LinkedPullRequest
from compass.accounts.models import IN_USE, Account
from compass.core import prepared
from compass.inbox.items.base import item_id
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Action, Item, Kind
from forge.gates import Gate
from forge.models import PullRequest
from forge.models.rows import OPEN

KIND_BY_GATE: dict[str, Kind] = {
    Gate.AWAITING_REVIEW: Kind.REVIEW,
    Gate.AWAITING_ENQUEUE: Kind.ENQUEUE,
    Gate.QUEUE_FAILED: Kind.QUEUE,
    Gate.QUEUE_REMOVED: Kind.QUEUE,
}
_ACTIONS = (Action.REVIEW, Action.MERGE)


def find(scope: Scope) -> Iterator[Item]:
    """A pull request on several boards is credited to the agent that made it, else to one that is on its branch."""
    waiting = _waiting(scope)
    unused = meet_agents(scope, waiting)
    handles = {agent.id: agent.handle for agent in scope.agents} | {pk: agent.handle for pk, agent in unused.items()}
    own = {} if scope.team else handles
    above = _stacked_on(waiting)
    for row in waiting:
        if links := [
            link for link in standing_links(row, unused) if link.agent_id in (handles if row.readable else own)
        ]:
            credited = min([(pk in unused, pk != row.owner_id, named_as is not None, pk) for pk, named_as in links])[-1]
            item = _item(as_shown(row), handles[credited], above.get(row.ref, []))
            for agent_id, named_as in links:
                scope.about[handles[agent_id], named_as or row.ref] = item
            yield item


def time_of_nth(count: int, since: datetime) -> datetime | None:
    """Of the pull requests in any fleet that began to wait at `since` or later: when that one did, if there is one."""
    times = _waiting_since.first(count, since=since)
    return times[-1][0] if len(times) == count else None


@prepared.Query
def _waiting_since() -> QuerySet[PullRequest, Any]:
    waiting = PullRequest.objects.filter(OPEN, gate__in=KIND_BY_GATE, gate_since__gte=prepared.Parameter("since"))
    return waiting.order_by("gate_since").values_list("gate_since")


def _waiting(scope: Scope) -> list[LinkedPullRequest]:
    """The rule for waits needs each that a wait names, with all of its links, even outside the window."""
    rows = queries.pull_requests_at_gates(scope.viewer, KIND_BY_GATE, *scope.window, owner_will_do=not scope.team)
    if refs := {entry["ref"] for agent in scope.agents for entry in agent.summary["operator_waits"] if entry["ref"]}:
        rows += queries.named_pull_requests_at_gates(scope.viewer, KIND_BY_GATE, refs)
        return list({(row.ref, row.gate_since): row for row in rows}.values())
    return rows


def meet_agents(scope: Scope, rows: Sequence[LinkedPullRequest]) -> dict[int, Account]:
    """Includes in the scope the agents that have any of these, and their owners, which without a grant have no link.

    Returns, by id, the viewer's dormant and retired ones among them, whose pull requests still need a person.
    """
    linked = {link.agent_id for row in rows for link in row.links}
    scope.include(linked.union(row.owner_id for row in rows if row.owner_id))
    others = linked - {agent.id for agent in scope.fleet}
    return scope.viewer.agents.exclude(IN_USE).in_bulk(others) if others and not scope.team else {}


def standing_links(row: LinkedPullRequest, unused: Mapping[int, Account]) -> list[Link]:
    """Leaves out the retired agents that only named the pull request."""
    if not unused:
        return row.links
    return [
        link
        for link in row.links
        if not (link.named_as and link.agent_id in unused and unused[link.agent_id].retired_at)
    ]


def as_shown(row: LinkedPullRequest) -> LinkedPullRequest:
    """Where only the agent holds a grant, its owner must still learn that it waits, or nobody would."""
    if row.readable:
        return row
    reason = f"A tenant admin can give you one on {row.repo}"
    return row._replace(title="A pull request that you have no grant on", gate_reason=reason)


def _item(row: LinkedPullRequest, handle: str, blocks: list[str]) -> Item:
    """A viewer with no grant cannot open the pull request's page."""
    kind = KIND_BY_GATE.get(row.gate, Kind.REVIEW)  # The default: pushed to since changes were requested.
    return Item(
        id=item_id(kind, row.ref, row.gate_since.timestamp()),
        kind=kind,
        agent=handle,
        ref=row.ref,
        title=row.title,
        detail=row.gate_reason,
        since=row.gate_since,
        blocks=blocks,
        observed_at=row.observed_at,
        head_sha=row.head_sha if row.readable else None,
        actions=list(_ACTIONS if row.readable else ()),
    )


def _stacked_on(waiting: Sequence[LinkedPullRequest]) -> dict[str, list[str]]:
    """Returns, by ref, the open pull requests in the same repository that are stacked on each of these."""
    heads = {row.ref: (row.repo, row.stack_branch) for row in waiting if row.stack_branch and row.readable}
    by_base = defaultdict(list)
    for repo, base_branch, ref in _stacked() if heads else []:
        by_base[repo, base_branch].append(ref)
    return {ref: by_base[head] for ref, head in heads.items()}


@prepared.Query
def _stacked() -> QuerySet[PullRequest, Any]:
    stacked = PullRequest.objects.filter(OPEN, stack_position__gt=1).order_by("number")
    return stacked.values_list("repo", "base_branch", "ref")
