"""`review`, `enqueue` and `queue`: a pull request at a gate that only a person can open."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from boards import queries
from boards.board_refs import BoardRef
from compass.accounts.models import IN_USE, Account
from compass.inbox.items.base import Scope, item_id
from compass.inbox.schemas import Action, Item, Kind
from forge.gates import Gate
from forge.models import PullRequest
from forge.models.rows import OPEN

KIND_BY_GATE = {
    Gate.AWAITING_REVIEW: Kind.REVIEW,
    Gate.AWAITING_ENQUEUE: Kind.ENQUEUE,
    Gate.QUEUE_FAILED: Kind.QUEUE,
    Gate.QUEUE_REMOVED: Kind.QUEUE,
}


def find(scope: Scope) -> Iterable[Item]:
    handles = {agent.id: agent.handle for agent in scope.agents}
    own = {agent.id for agent in scope.agents if agent.owner_id == scope.viewer.pk}
    waiting, unused = at_gates(scope, KIND_BY_GATE)
    handles, own = handles | {pk: agent.handle for pk, agent in unused.items()}, own | unused.keys()
    rows = [
        row if readable else without_forge_text(row)
        for row, readable in waiting
        if row.agent_id in (handles if readable else own)
    ]
    heads = {row.ref: row.head_sha for row, readable in waiting if readable and row.agent_id in handles}
    above = _stacked_on(rows)
    by_ref: dict[str, Item] = {}
    for row in sorted(rows, key=lambda row: (row.agent_id in unused, _credit_order(row))):
        if row.ref not in by_ref:
            by_ref[row.ref] = _item(row, handles[row.agent_id], above[row.ref], heads.get(row.ref))
        scope.about[handles[row.agent_id], row.named_as or row.ref] = by_ref[row.ref]
    return by_ref.values()


def at_gates(scope: Scope, gates: Iterable[Gate]) -> tuple[list[tuple[BoardRef, bool]], dict[int, Account]]:
    """Returns `pull_requests_needing_a_person`, and by id the viewer's dormant and retired agents that have any.

    Their pull requests still need their person, but for those that a retired agent only named.
    """
    found = queries.pull_requests_needing_a_person(scope.viewer, gates)
    others = set() if scope.team else {row.agent_id for row, _ in found} - {agent.id for agent in scope.agents}
    unused = scope.viewer.agents.exclude(IN_USE).in_bulk(others) if others else {}
    retired = {pk for pk, agent in unused.items() if agent.retired_at}
    return [(row, readable) for row, readable in found if not (row.named_as and row.agent_id in retired)], unused


def without_forge_text(row: BoardRef) -> BoardRef:
    """Where only the agent holds a grant, its owner must still learn that it waits, or nobody would."""
    reason = f"A tenant admin can give you one on {row.repo}"
    return row._replace(title="A pull request that you have no grant on", gate_reason=reason, head_repo="")


def _credit_order(row: BoardRef) -> tuple[bool, bool, int]:
    """A pull request on several boards is credited to the agent that made it, else to one that is on its branch."""
    return not row.owned, row.named_as is not None, row.agent_id


def _item(row: BoardRef, handle: str, blocks: list[str], head_sha: str | None) -> Item:
    """`head_sha` is None for a viewer with no grant, who cannot open the pull request's page."""
    assert row.gate
    assert row.gate_since
    kind = KIND_BY_GATE.get(Gate(row.gate), Kind.REVIEW)  # The default: pushed to since changes were requested.
    return Item(
        id=item_id(kind, row.ref, row.gate_since.timestamp()),
        kind=kind,
        agent=handle,
        ref=row.ref,
        title=row.title,
        detail=row.gate_reason or "",
        since=row.gate_since,
        blocks=blocks,
        observed_at=row.observed_at,
        head_sha=head_sha,
        actions=[] if head_sha is None else [Action.REVIEW, Action.MERGE],
    )


def _stacked_on(waiting: Sequence[BoardRef]) -> defaultdict[str, list[str]]:
    """Returns, by ref, the open pull requests in the same repository that are stacked on each of these."""
    heads = {(row.repo, row.head_branch): row.ref for row in waiting if row.head_repo == row.repo}
    above = defaultdict(list)
    stacked = PullRequest.objects.filter(OPEN, stack_position__gt=1).order_by("number")
    based_on = stacked.filter(base_branch__in={branch for _, branch in heads})
    for repo, base_branch, ref in based_on.values_list("repo", "base_branch", "ref"):
        if below := heads.get((repo, base_branch)):
            above[below].append(ref)
    return above
