"""Finds the agents whose unfinished tasks have the same primary ref."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import combinations

from django.db.models import Count, QuerySet

from boards import moving, storage
from boards.models import NamedRef, Overlap
from boards.overlaps import pairs, selectors, telling
from boards.overlaps.pairs import Pair
from boards.overlaps.queries import CommonPaths
from boards.schemas import WrittenBoard
from compass.accounts.models import IN_USE, Account
from compass.core.tenancy import lock

_LOCK = "overlapping refs"
"""Without it, two agents that claim one ref at the same moment would each miss the other."""


def follow(agent: Account, before: WrittenBoard, after: WrittenBoard) -> list[str]:
    """Follows a change to the agent's board, which is saved. Returns a warning for each taken ref that it claims.

    It makes no query unless a claim came or went. Wait for no agent's lock after it.
    """
    old, new = _claimed(before), _claimed(after)
    if old == new:
        return []
    lock(_LOCK)
    holders = _holders(new - old, _named_by_agents_in_use().exclude(agent=agent))
    found = _without_leads([Pair(agent.pk, other, ref) for ref, others in holders.items() for other in others])
    pairs.replace(pairs.involving(agent.pk).filter(ref__in=old ^ new), found)
    return list(_warnings(agent, new - old)) if found else []


def settle_all() -> set[int]:
    """Catches what changes no board, such as a new lead or an agent that has come back. Returns whom it concerned."""
    lock(_LOCK)
    named, scope = _named_by_agents_in_use(), Overlap.objects.exclude(ref="")
    repeated = named.values("ref").alias(boards=Count("pk")).filter(boards__gt=1).values_list("ref", flat=True)
    holders = _holders(set(repeated), named)
    found = [Pair(one, other, ref) for ref, agents in holders.items() for one, other in combinations(agents, 2)]
    changed = pairs.replace(scope, _without_leads(found))
    pairs.tidy(scope)
    return changed


def _claimed(board: WrittenBoard) -> set[str]:
    return {task.primary_ref for task in moving.unfinished(board) if task.primary_ref}


def _named_by_agents_in_use() -> QuerySet[NamedRef]:
    return NamedRef.objects.filter(agent__retired_at=None, agent__dormant_since=None)


def _holders(refs: set[str], named: QuerySet[NamedRef]) -> dict[str, list[int]]:
    """Returns the ids of the agents that claim each ref. Only the boards that name one at all are read."""
    holders = defaultdict(list)
    if agent_ids := set(named.filter(ref__in=refs).values_list("agent", flat=True)):
        for agent_id, stored in storage.read(agent_ids).items():
            for ref in _claimed(stored.parsed()) & refs:
                holders[ref].append(agent_id)
    return holders


def _without_leads(found: Collection[Pair]) -> dict[Pair, CommonPaths]:
    """A lead that has the ref of an agent below it is keeping track of work that it gave out."""
    if not found:
        return {}
    parents = dict(Account.objects.filter(IN_USE).exclude(parent=None).values_list("pk", "parent"))
    return {
        pair: CommonPaths()
        for pair in found
        if pair.other_id not in _leads(pair.agent_id, parents) and pair.agent_id not in _leads(pair.other_id, parents)
    }


def _leads(agent_id: int, parents: Mapping[int, int]) -> Iterator[int]:
    while agent_id in parents:
        agent_id = parents[agent_id]
        yield agent_id


def _warnings(agent: Account, refs: Iterable[str]) -> Iterator[str]:
    taken = selectors.known_to_their_agents(Overlap.objects.filter(agent=agent, ref__in=refs))
    others = defaultdict(list)
    for ref, handle in taken.order_by("ref", "other__handle").values_list("ref", "other__handle"):
        others[ref].append(handle)
    for ref, handles in others.items():
        who = telling.in_words(handles, len(handles))
        yield f"Overlap: {ref} is already the primary ref of unfinished work of {who}. Agree who does what."
