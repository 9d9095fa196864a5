"""Reads overlaps for a viewer, under the visibility and the grants as they stand now.

Someone who sees only one of the two agents learns nothing, not even that there is an overlap.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any, NamedTuple

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery

from boards import moving, search, storage
from boards.inputs import Moment
from boards.models import Overlap, ReportedWorktree
from boards.overlaps.schemas import OverlapOut, OverlapPage, OverlappingTask, OverlapQuery
from boards.schemas import Task, WrittenBoard
from compass.accounts.models import IN_USE, Account, Visibility
from compass.accounts.selectors import handles_of, seen_one_by_one
from compass.core import paging, prepared
from compass.core.prepared import Ids
from forge import grants
from forge.grants import GrantScope
from forge.models import Subscription

Read = Callable[[QuerySet[Overlap]], QuerySet[Overlap, Any]]


class Excerpt(NamedTuple):
    """The first few of one agent's overlaps, and how many it has."""

    first: list[OverlapOut]
    total: int


def page(viewer: Account, query: OverlapQuery) -> OverlapPage:
    """Returns each pair once, the latest to begin first."""
    rows = _standing(
        Overlap.objects.filter(agent__lt=F("other")), Ids(in_sight_of(viewer).values()), GrantScope.of(viewer)
    )
    if query.agent:
        wanted = search.ids_of(viewer, query.agent, "agent")
        rows = rows.filter(Q(agent__in=wanted) | Q(other__in=wanted))
    if query.cursor:
        since, pk = paging.read_cursor(query.cursor, tuple[Moment, int])
        rows = rows.filter(Q(since__lt=since) | Q(since=since, pk__lt=pk))
    found = list(rows.order_by("-since", "-pk")[: query.limit + 1])
    found, following = paging.split(found, query.limit, lambda row: (row.since, row.pk))
    return OverlapPage(results=_described(found), next=following)


def in_sight_of(viewer: Account) -> dict[str, int]:
    """Returns the id of each agent in use that the viewer sees, by handle. A page has them already, in its layout."""
    return dict(seen_one_by_one(viewer).filter(IN_USE).values_list("handle", "pk"))


def of_agents(viewer: Account, in_sight: Collection[int], agent_ids: Collection[int], most: int) -> dict[int, Excerpt]:
    """Returns up to `most` overlaps of each of these agents that has any: refs first, then the most paths."""
    ranked = dict(_run(_ranked, viewer, in_sight, agents=list(agent_ids)))
    found = Overlap.objects.in_bulk([pk for ids in ranked.values() for pk in ids[:most]])
    described = dict(zip(found, _described(list(found.values())), strict=True))
    return {
        agent_id: Excerpt([described[pk] for pk in ids[:most] if pk in described], len(ids))
        for agent_id, ids in ranked.items()
    }


def others_by_agent(viewer: Account, in_sight: Collection[int]) -> dict[int, set[int]]:
    """Returns the ids of the agents that each overlaps with."""
    found: dict[int, set[int]] = defaultdict(set)
    for agent_id, _, _, others, _ in _run(_by_subject, viewer, in_sight):
        found[agent_id].update(others)
    return found


def agents_by_ref_and_branch(viewer: Account, in_sight: Collection[int]) -> dict[str | tuple[str, str], set[int]]:
    """Returns the ids of the agents that overlap on each ref, and of those that overlap with each `(repo, branch)`."""
    found: dict[str | tuple[str, str], set[int]] = defaultdict(set)
    for _, ref, repo, others, branch in _run(_by_subject, viewer, in_sight):
        found[ref or (repo, branch)].update(others)
    return found


def known_to_their_agents(rows: QuerySet[Overlap]) -> QuerySet[Overlap]:
    """Keeps the rows that their own `agent` would be shown."""
    in_use = Account.objects.filter(IN_USE).values("pk")
    its_grants = GrantScope(OuterRef(OuterRef("agent")), OuterRef(OuterRef("agent__owner")))
    return _standing(rows, in_use, its_grants)


def task_in(board: WrittenBoard, ref: str) -> Task | None:
    """Returns the task that an overlap is about. Compass cannot tell which changed a path, and goes by the focus."""
    if not ref:
        return board.focus_task
    return next((task for task in moving.unfinished(board) if task.primary_ref == ref), None)


def repo_name(repo: str) -> str | None:
    """None for a repository that is on no code host, and so has only a digest."""
    return repo if "/" in repo else None


def _ranked(shown: QuerySet[Overlap]) -> QuerySet[Overlap, Any]:
    rows = shown.filter(agent__in=prepared.IdList("agents")).values_list("agent")
    return rows.annotate(ids=ArrayAgg("pk", order_by=["-ref", "-path_count", "pk"]))


def _by_subject(shown: QuerySet[Overlap]) -> QuerySet[Overlap, Any]:
    worktree = ReportedWorktree.objects.filter(agent=OuterRef("agent"), repo=OuterRef("repo"))
    rows = shown.values_list("agent", "ref", "repo").annotate(others=ArrayAgg("other"))
    return rows.annotate(branch=Subquery(worktree.values("branch")))


def _run(read: Read, viewer: Account, in_sight: Collection[int], **values: object) -> list[Any]:
    """Reads from the overlaps that the viewer is shown. Unprepared, it would add 10 ms to a page that has none."""
    return _prepared(read)(viewer, in_sight=list(in_sight), **values)


@cache
def _prepared(read: Read) -> grants.Query:
    return grants.Query(lambda scope: read(_standing(Overlap.objects.all(), prepared.IdList("in_sight"), scope)))


def _standing(rows: QuerySet[Overlap], agents: Any, scope: GrantScope) -> QuerySet[Overlap]:
    """Keeps those between two of `agents`, a subquery of ids, that see each other.

    Paths in a subscribed repository also need a grant on it.
    """
    sees_the_other = Exists(Visibility.objects.filter(viewer=OuterRef("agent"), agent=OuterRef("other")))
    withheld = Subscription.objects.filter(repo=OuterRef("repo"))
    return rows.filter(
        Q(agent__owner=F("other__owner")) | sees_the_other,  # Between agents, sight always goes both ways.
        ~Exists(withheld.exclude(scope.covers(OuterRef("service"), OuterRef("repo")))),
        agent__in=agents,
        other__in=agents,
        ended_at=None,
    )


def _described(rows: Sequence[Overlap]) -> list[OverlapOut]:
    if not rows:
        return []
    agent_ids = {agent_id for row in rows for agent_id in (row.agent_id, row.other_id)}
    handles = handles_of(agent_ids)
    boards = {handles[agent_id]: stored.parsed() for agent_id, stored in storage.read(agent_ids).items()}
    return [_describe(row, sorted([handles[row.agent_id], handles[row.other_id]]), boards) for row in rows]


def _describe(row: Overlap, agents: list[str], boards: dict[str, WrittenBoard]) -> OverlapOut:
    tasks = ((handle, task_in(boards[handle], row.ref)) for handle in agents)
    return OverlapOut(
        agents=agents,
        ref=row.ref or None,
        repo=repo_name(row.repo),
        paths=row.paths,
        path_count=row.path_count,
        since=row.since,
        tasks=[OverlappingTask(agent=handle, key=task.key, title=task.title) for handle, task in tasks if task],
    )
