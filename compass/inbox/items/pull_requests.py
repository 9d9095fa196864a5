"""`review`, `enqueue` and `queue`: a pull request at a gate that only a person can open."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.db.models import QuerySet

from boards import queries
from boards.board_refs import Link, LinkedPullRequest
from compass.accounts.models import IN_USE, Account
from compass.core import prepared
from compass.inbox.items.base import Scope, item_id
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


def find(scope: Scope) -> Iterator[Item]:
    """A pull request on several boards is credited to the agent that made it, else to one that is on its branch."""
    waiting = queries.pull_requests_at_gates(scope.viewer, KIND_BY_GATE)
    unused = unused_agents(scope, waiting)
    handles = {agent.id: agent.handle for agent in scope.agents} | {pk: agent.handle for pk, agent in unused.items()}
    own = {agent.id for agent in scope.agents if agent.owner_id == scope.viewer.pk} | unused.keys()
    above = _stacked_on(waiting)
    for row in waiting:
        if links := [
            link for link in standing_links(row, unused) if link.agent_id in (handles if row.readable else own)
        ]:
            *_, credited = min((pk in unused, pk != row.owner_id, named_as is not None, pk) for pk, named_as in links)
            item = _item(as_shown(row), handles[credited], above.get(row.ref, []))
            for agent_id, named_as in links:
                scope.about[handles[agent_id], named_as or row.ref] = item
            yield item


def unused_agents(scope: Scope, rows: Sequence[LinkedPullRequest]) -> dict[int, Account]:
    """Returns, by id, the viewer's dormant and retired agents that have any of these, which still need a person."""
    others = {link.agent_id for row in rows for link in row.links} - {agent.id for agent in scope.agents}
    return scope.viewer.agents.exclude(IN_USE).in_bulk(others) if others and not scope.team else {}


def standing_links(row: LinkedPullRequest, unused: Mapping[int, Account]) -> list[Link]:
    """Leaves out the retired agents that only named the pull request."""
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
        actions=[Action.REVIEW, Action.MERGE] if row.readable else [],
    )


def _stacked_on(waiting: Sequence[LinkedPullRequest]) -> dict[str, list[str]]:
    """Returns, by ref, the open pull requests in the same repository that are stacked on each of these."""
    heads = {(row.repo, row.stack_branch): row.ref for row in waiting if row.stack_branch and row.readable}
    above = defaultdict(list)
    for repo, base_branch, ref in _stacked() if heads else []:
        if below := heads.get((repo, base_branch)):
            above[below].append(ref)
    return above


@prepared.Query
def _stacked() -> QuerySet[PullRequest, Any]:
    stacked = PullRequest.objects.filter(OPEN, stack_position__gt=1).order_by("number")
    return stacked.values_list("repo", "base_branch", "ref")
