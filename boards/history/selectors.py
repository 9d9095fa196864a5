"""Reads history for a viewer, under the visibility, channel and grant rules as they stand now."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Max, OuterRef, Q, QuerySet, Subquery

from boards import full_text, search
from boards.history.schemas import PULL_REQUEST_KINDS, TASK_KINDS, Entry, EntryKind, HistoryPage, HistoryQuery
from boards.inputs import Moment
from boards.models import HistoryEntry, IndexedTask, NamedRef, RemovedTask
from compass.accounts import channels
from compass.accounts.models import IN_USE, Account
from compass.accounts.selectors import ANY_VIEWER, few_visible_ids, handles_of, seen_one_by_one, visible_agents
from compass.core import paging, prepared
from compass.core.prepared import Ids
from compass.refs import Grammar
from forge import grants
from forge import selectors as forge
from forge.grants import GrantScope
from forge.models import PullRequest, Repository


class FoundRemovedTask(NamedTuple):
    agent: str
    uid: UUID
    title: str
    state: str
    refs: list[str]


Agents = Collection[int] | QuerySet[Account]


def readable(viewer: Account, agents: Agents | None = None, *, homes: Collection[int] = ()) -> QuerySet[HistoryEntry]:
    """Returns the entries that the viewer may read. `agents` narrows them to some that it is known to see.

    `homes` is for reading thousands: the home channels of these agents are checked once, and not for each entry.
    """
    entries = allowed(viewer, GrantScope.of(viewer), homes)
    return entries.filter(agent__in=_visible(viewer) if agents is None else agents)


def allowed(viewer: Account, scope: GrantScope, homes: Collection[int] = ()) -> QuerySet[HistoryEntry]:
    """Applies every rule but that the viewer sees the agent."""
    granted = Repository.objects.filter(scope.covers(OuterRef("service"), OuterRef("name")))
    its_channels = channels.readable(viewer)
    in_a_channel = channels.among(its_channels, "channel")
    if homes:
        in_a_channel = Q(channel__in=its_channels.filter(home_of__in=Ids(homes)).values("pk")) | in_a_channel
    return HistoryEntry.objects.filter(
        Q(repository=None) | Q(repository__in=granted.values("pk")),
        Q(channel=None) | Q(agent=viewer.pk) | in_a_channel,
        Q(only_for=None) | Q(only_for=viewer.pk),
    )


def history(viewer: Account, query: HistoryQuery, agent_field: str = "agent") -> HistoryPage:
    return page(viewer, matching(viewer, query, agent_field), query.limit, query.cursor)


def matching(viewer: Account, query: HistoryQuery, agent_field: str = "agent") -> QuerySet[HistoryEntry]:
    """`agent_field` names the filter `agent` in an error."""
    agents = search.ids_of(viewer, query.agent, agent_field) if query.agent else _visible(viewer)
    entries = readable(viewer, agents)
    if isinstance(agents, list) and not (query.ref or query.task_id):
        entries = _up_to_their_latest(entries, agents)
    if query.ref:
        entries = entries.filter(_story_of(viewer, search.refs_named(viewer, query.ref, forge.grammar())))
    if query.task_id:
        entries = entries.filter(task_id=query.task_id)
    entries = entries.filter(kind__in=query.kind) if query.kind else entries.exclude(kind=EntryKind.TASK_LINKED)
    return entries.filter(query.period().holds("at"))


def timeline(viewer: Account, agent: Account, limit: int) -> HistoryPage:
    """Returns the latest entries of an agent that the viewer sees."""
    found = [prepared.instance(HistoryEntry, row) for row in _timeline.first(limit + 1, viewer, agent=agent.pk)]
    return _page_of(viewer, found, limit)


@grants.Query
def _timeline(scope: GrantScope) -> QuerySet[HistoryEntry, Any]:
    entries = allowed(ANY_VIEWER, scope).filter(agent=prepared.Parameter("agent")).exclude(kind=EntryKind.TASK_LINKED)
    return entries.order_by("-at", "-pk").values_list(*prepared.columns(HistoryEntry))


def page(viewer: Account, entries: QuerySet[HistoryEntry], limit: int, cursor: str = "") -> HistoryPage:
    """Returns some of the entries that the viewer may read, newest first."""
    if cursor:
        at, pk = paging.read_cursor(cursor, tuple[Moment, int])
        entries = entries.filter(Q(at__lt=at) | Q(pk__lt=pk), at__lte=at)
    return _page_of(viewer, list(entries.order_by("-at", "-pk")[: limit + 1]), limit)


def _page_of(viewer: Account, found: list[HistoryEntry], limit: int) -> HistoryPage:
    rows, following = paging.split(found, limit, lambda row: (row.at, row.pk))
    return HistoryPage(results=_described(viewer, rows), next=following)


def cursor_after(entry: Entry) -> str:
    return paging.cursor_at((entry.at, entry.id))


def task_ids(agent: Account) -> dict[str, UUID | None]:
    """Returns the id of each task on the agent's board, by key."""
    return dict(_task_ids(agent=agent.pk))


@prepared.Query
def _task_ids() -> QuerySet[IndexedTask, Any]:
    return IndexedTask.objects.filter(agent=prepared.Parameter("agent")).values_list("key", "uid")


def task_on_a_board(viewer: Account, task_id: UUID) -> IndexedTask | None:
    tasks = IndexedTask.objects.filter(uid=task_id, agent__in=seen_one_by_one(viewer).values("pk"))
    return tasks.select_related("agent").first()


def removed_tasks(
    viewer: Account, in_use: Collection[int], query: str, grammar: Grammar, limit: int
) -> list[FoundRemovedTask]:
    """Searches the tasks that have left their boards as it would those on them, the latest to leave first.

    `in_use` are agents that the viewer sees. The dormant and retired ones are looked up only once a task needs it.
    """
    seen = Q(agent__in=Ids(in_use)) | Q(agent__in=visible_agents(viewer).values("pk"))
    found = RemovedTask.objects.filter(full_text.condition(query, grammar), seen)
    rows = found.order_by("-removed_at").values_list("agent__handle", "uid", "title", "state", "refs")
    return list(map(FoundRemovedTask._make, rows[:limit]))


def _visible(viewer: Account) -> list[int] | QuerySet[Account]:
    """Returns ids where it can, so that PostgreSQL can tell whether they have few of the entries or most.

    Many agents of which some are in use have their share of the latest entries, and only those are checked.
    """
    if (few := few_visible_ids(viewer)) is not None:
        return list(few)
    if _in_use.first(1, viewer=viewer.pk):
        return seen_one_by_one(viewer)
    return list(visible_agents(viewer).values_list("pk", flat=True))


@prepared.Query
def _in_use() -> QuerySet[Account, Any]:
    return seen_one_by_one(ANY_VIEWER).filter(IN_USE).values_list("pk")


def _up_to_their_latest(entries: QuerySet[HistoryEntry], agent_ids: list[int]) -> QuerySet[HistoryEntry]:
    """For agents that went quiet long ago, this spares a walk back through all that others have done since."""
    last = Subquery(HistoryEntry.objects.filter(agent=OuterRef("pk")).order_by("-at").values("at")[:1])
    latest = Account.objects.filter(pk__in=Ids(agent_ids)).aggregate(at=Max(last))["at"]
    return entries.filter(at__lte=latest) if latest else entries.none()


def _story_of(viewer: Account, refs: Sequence[str]) -> Q:
    """Returns the condition that an entry has one of these refs, or is of a task or a pull request for one."""
    naming = readable(viewer).filter(ref__in=refs, kind__in=[*TASK_KINDS, *PULL_REQUEST_KINDS])
    # A task from before Compass kept history has no entry that names its refs.
    boards = NamedRef.objects.filter(ref__in=refs, agent__in=seen_one_by_one(viewer).values("pk")).values("agent")
    on_boards = IndexedTask.objects.filter(agent__in=boards, refs__overlap=refs)
    tasks = {*naming.values_list("task_id", flat=True).distinct(), *on_boards.values_list("uid", flat=True)}
    closing = list(PullRequest.objects.filter(closes__overlap=refs).values_list("names__ref", flat=True))
    return Q(ref__in=refs) | Q(task_id__in=tasks - {None}) | Q(ref__in=closing, kind__in=PULL_REQUEST_KINDS)


def _described(viewer: Account, rows: Sequence[HistoryEntry]) -> list[Entry]:
    handles = handles_of({row.agent_id for row in rows})
    if others := {row.other_id for row in rows if row.other_id} - {*handles}:
        handles |= seen_one_by_one(viewer).filter(pk__in=others).values_list("pk", "handle")
    return [
        Entry(
            id=row.pk,
            at=row.at,
            kind=row.kind,
            agent=handles[row.agent_id],
            task_key=row.task_key or None,
            task_id=row.task_id,
            ref=row.ref or None,
            title=row.title,
            state=row.state or None,
            detail=row.detail,
            other_agent=handles.get(row.other_id) if row.other_id else None,
            ask_id=row.ask_id,
            waited_on=row.waited_on,
            waited_seconds=max(0, int((row.at - row.waited_since).total_seconds())) if row.waited_since else None,
        )
        for row in rows
    ]
