"""Finds boards. The filters on tasks must all hold for one and the same task."""

from datetime import UTC, datetime
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef, Q, QuerySet, Value
from django.db.models.functions import Coalesce

from boards import derived, selectors, words
from boards.inputs import Filters, Moment
from boards.models import Task
from boards.patching import tidy_ref
from boards.schemas import BoardPage
from compass.accounts.models import Account
from compass.accounts.schemas import tidy_handle
from compass.accounts.selectors import no_agent, visible_agents
from compass.core import paging

_NEVER = datetime(1970, 1, 1, tzinfo=UTC)


def search(viewer: Account, filters: Filters, handles: list[str], field: str = "agent") -> BoardPage:
    """Most recently written first. `field` is what the caller's door calls `handles`."""
    agents: QuerySet[Any] = matching_agents(viewer, filters, handles, field)
    agents = agents.annotate(written=Coalesce("board__written_at", Value(_NEVER)))
    if filters.cursor:
        written, handle = paging.read_cursor(filters.cursor, tuple[Moment, str])
        agents = agents.filter(Q(written__lt=written) | Q(written=written, handle__gt=handle))
    rows = list(agents.order_by("-written", "handle")[: filters.limit + 1])
    rows, cursor = paging.split(rows, filters.limit, lambda agent: (agent.written, agent.handle))
    boards = selectors.boards(viewer, rows)
    for agent, board in zip(rows, boards, strict=True):
        board.matched_task_keys = [task.key for task in board.tasks if task.key in getattr(agent, "matched", ())]
    return BoardPage(results=boards, next=cursor)


def matching_agents(viewer: Account, filters: Filters, handles: list[str], field: str = "agent") -> QuerySet[Account]:
    """Where a filter is on tasks, each has the keys that `matched`. A retired agent is found only by name."""
    agents = _named(viewer, handles, field) if handles else visible_agents(viewer).filter(retired_at=None)
    if filters.halt:
        agents = agents.filter(board__halt__kind=filters.halt.value)
    if condition := _task_condition(filters):
        tasks = Task.objects.filter(condition)
        agents = agents.filter(pk__in=tasks.values("agent_id"))
        return agents.annotate(matched=ArraySubquery(tasks.filter(agent=OuterRef("pk")).values("key")))
    return agents


def _named(viewer: Account, handles: list[str], field: str) -> QuerySet[Account]:
    wanted = [tidy_handle(handle) for given in handles for handle in given.replace(",", " ").split()]
    wanted = [viewer.handle if handle == "me" and viewer.is_agent else handle for handle in wanted]
    found = dict(visible_agents(viewer).filter(handle__in=wanted).values_list("handle", "pk"))
    for handle in wanted:
        if handle not in found:
            raise no_agent(handle, field)
    return Account.objects.filter(pk__in=found.values())


def _task_condition(filters: Filters) -> Q:
    condition = Q()
    grammar = derived.grammar()
    if filters.query:
        condition &= words.matching(filters.query, grammar)
    if filters.ref:
        condition &= Q(refs__contains=[tidy_ref(filters.ref, grammar, "ref")])
    if filters.state:
        condition &= Q(state=filters.state.value)
    if filters.waiting_on:
        condition &= Q(waiting_on__contains=[filters.waiting_on.value])
    return condition
