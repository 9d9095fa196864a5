"""Finds boards. The filters on tasks must all hold for one and the same task."""

from datetime import UTC, datetime
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import F, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact

from boards import schemas, selectors, ties, words
from boards.inputs import Filters, Moment
from boards.models import Task
from boards.patching import tidy_ref
from boards.schemas import BoardPage, TaskState, WaitingOn
from compass.accounts.models import Account
from compass.accounts.schemas import tidy_handle
from compass.accounts.selectors import no_agent, visible_agents
from compass.core import paging
from compass.refs import Grammar
from forge import selectors as forge
from forge.models import RefName

_NEVER = datetime(1970, 1, 1, tzinfo=UTC)


def search(viewer: Account, filters: Filters, handles: list[str], field: str = "agent") -> BoardPage:
    """Most recently written first. `field` is what the caller's door calls `handles`."""
    grammar = forge.grammar()
    agents: QuerySet[Any] = matching_agents(viewer, filters, grammar, handles, field)
    agents = agents.annotate(written=Coalesce("board__written_at", Value(_NEVER)))
    if filters.cursor:
        written, handle = paging.read_cursor(filters.cursor, tuple[Moment, str])
        agents = agents.filter(Q(written__lt=written) | Q(written=written, handle__gt=handle))
    rows = list(agents.order_by("-written", "handle")[: filters.limit + 1])
    rows, cursor = paging.split(rows, filters.limit, lambda agent: (agent.written, agent.handle))
    boards = selectors.boards(viewer, rows, grammar)
    for agent, board in zip(rows, boards, strict=True):
        board.matched_task_keys = [task.key for task in board.tasks if task.key in getattr(agent, "matched", ())]
    return BoardPage(results=boards, next=cursor)


def matching_agents(
    viewer: Account, filters: Filters, grammar: Grammar, handles: list[str], field: str = "agent"
) -> QuerySet[Account]:
    """Where a filter is on tasks, each has the keys that `matched`. A retired agent is found only by name."""
    agents = _named(viewer, handles, field) if handles else visible_agents(viewer).filter(retired_at=None)
    if filters.halt:
        agents = agents.filter(board__halt__kind=filters.halt.value)
    if condition := _task_condition(filters, grammar):
        tasks = Task.objects.filter(condition)
        found = Q(pk__in=tasks.values("agent_id"))
        if filters.waiting_on == WaitingOn.OPERATOR and not (filters.query or filters.ref or filters.state):
            found |= Q(pk__in=ties.agents_waiting_on_operator())  # As in the roster, an untracked one waits too.
        return agents.filter(found).annotate(matched=ArraySubquery(tasks.filter(agent=OuterRef("pk")).values("key")))
    return agents


def matching_tasks(viewer: Account, query: str, grammar: Grammar, limit: int) -> list[tuple[str, schemas.Task]]:
    """Each with its agent's handle. Unfinished ones come first, then those on the latest boards."""
    tasks = Task.objects.filter(
        words.matching(query, grammar), agent__in=visible_agents(viewer).filter(retired_at=None)
    )
    rows = tasks.order_by(Exact(F("state"), TaskState.DONE.value), "-agent__board__written_at", "pk")
    found = rows.values_list("agent__handle", "document")[:limit]
    return [(handle, schemas.Task.model_validate(document)) for handle, document in found]


def _named(viewer: Account, handles: list[str], field: str) -> QuerySet[Account]:
    wanted = [tidy_handle(handle) for given in handles for handle in given.replace(",", " ").split()]
    wanted = [viewer.handle if handle == "me" and viewer.is_agent else handle for handle in wanted]
    found = dict(visible_agents(viewer).filter(handle__in=wanted).values_list("handle", "pk"))
    for handle in wanted:
        if handle not in found:
            raise no_agent(handle, field)
    return Account.objects.filter(pk__in=found.values())


def _task_condition(filters: Filters, grammar: Grammar) -> Q:
    condition = Q()
    if filters.query:
        condition &= words.matching(filters.query, grammar)
    if filters.ref:
        condition &= _is_about(tidy_ref(filters.ref, grammar, "ref"))
    if filters.state:
        condition &= Q(state=filters.state.value)
    if filters.waiting_on:
        waits = Q(waiting_on__contains=[filters.waiting_on.value])
        if filters.waiting_on == WaitingOn.OPERATOR:
            waits |= Q(pk__in=ties.tasks_waiting_on_operator())
        condition &= waits
    return condition


def _is_about(ref: str | None) -> Q:
    """Under this ref, or another that the same row has had."""
    row = RefName.objects.filter(ref=ref)
    names = RefName.objects.filter(Q(pull_request__in=row.values("pull_request")) | Q(issue__in=row.values("issue")))
    return Q(refs__overlap=[ref, *names.values_list("ref", flat=True)])
