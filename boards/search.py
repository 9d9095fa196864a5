"""Searches boards. The filters on tasks must all hold for one and the same task."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Coalesce

from boards import full_text, queries, selectors, storage
from boards.inputs import Filters, Moment
from boards.models import IndexedTask, NamedRef
from boards.patching import tidy_ref
from boards.schemas import BoardPage, WaitingOn
from compass.accounts.models import DORMANT, IN_USE, Account
from compass.accounts.schemas import tidy_handle
from compass.accounts.selectors import ANY_VIEWER, no_agent, seen_one_by_one
from compass.core import paging, prepared
from compass.core.errors import InvalidArgument
from compass.core.prepared import Ids
from compass.core.serialization import JsonData
from compass.refs import Grammar
from forge import selectors as forge
from forge.models import RefName

_NEVER = Value(datetime.fromtimestamp(0, UTC))


class Match(NamedTuple):
    agent: Account
    written_at: datetime
    """1970 for a board that was never written."""
    task_keys: list[str]
    """The tasks that match the filters on tasks. Empty where there is no such filter."""


def search(viewer: Account, filters: Filters, handles: list[str], field: str = "agent") -> JsonData[BoardPage]:
    """Returns a page of matching boards, most recently written first.

    A retired agent is found only if `handles` names it. `field` names `handles` in an error.
    """
    grammar = forge.grammar()
    ids = ids_of(viewer, handles, field) if handles else _listed(viewer, dormant=filters.dormant)
    refs = refs_named(viewer, filters.ref, grammar)
    found = _matches(viewer, ids, filters, refs, grammar, limit=filters.limit + 1)
    found, cursor = paging.split(found, filters.limit, lambda match: (match.written_at, match.agent.handle))
    stored = storage.read([match.agent.pk for match in found])
    boards = selectors.boards(viewer, [match.agent for match in found], grammar, stored)
    for match, board in zip(found, boards, strict=True):
        board["matched_task_keys"] = [key for key in stored[match.agent.pk].task_keys if key in match.task_keys]
    return JsonData(BoardPage, {"results": boards, "next": cursor})


def among(viewer: Account, agent_ids: list[int], filters: Filters, grammar: Grammar) -> set[int]:
    """Returns those of these agents whose boards match. Here `ref` may also be a part of one, as while it is typed."""
    try:
        refs = refs_named(viewer, filters.ref, grammar)
    except InvalidArgument:
        named = NamedRef.objects.filter(agent__in=Ids(agent_ids), ref__icontains=filters.ref.strip())
        refs = list(named.values_list("ref", flat=True).distinct())
    return {match.agent.pk for match in _matches(viewer, agent_ids, filters, refs, grammar, limit=None)}


def _matches(
    viewer: Account, ids: list[int], filters: Filters, refs: list[str], grammar: Grammar, *, limit: int | None
) -> list[Match]:
    """`refs` are those that the filter `ref` stands for."""
    agents = Account.objects.filter(pk__in=Ids(ids)).annotate(written_at=Coalesce("board__written_at", _NEVER))
    agents = agents.order_by("-written_at", "handle")
    if filters.halt:
        agents = agents.filter(board__halt__kind=filters.halt.value)
    if filters.cursor:
        written_at, handle = paging.read_cursor(filters.cursor, tuple[Moment, str])
        agents = agents.filter(Q(written_at__lt=written_at) | Q(written_at=written_at, handle__gt=handle))
    if not (conditions := _task_conditions(viewer, filters, refs, grammar)):
        return [Match(agent, agent.written_at, []) for agent in agents[:limit]]
    tasks = IndexedTask.objects.filter(*conditions, agent__in=Ids(ids))
    keys = dict(tasks.values_list("agent").annotate(keys=ArrayAgg("key")))
    matching = Q(pk__in=Ids(keys))
    if filters.waiting_on == WaitingOn.OPERATOR and len(conditions) == 1:
        # As in the roster's count, a pull request waits on the operator even if it is on no task.
        matching |= Q(pk__in=queries.agents_with_a_waiting_pull_request(viewer))
    if len(conditions) == 1 and (in_a_halt := _halt_condition(filters.query, refs, grammar)):
        matching |= in_a_halt
    return [Match(agent, agent.written_at, keys.get(agent.pk, [])) for agent in agents.filter(matching)[:limit]]


def _listed(viewer: Account, *, dormant: bool | None) -> list[int]:
    """Returns ids and not a subquery, so that PostgreSQL goes by its indexes to these agents' rows alone."""
    return [agent_id for (agent_id,) in _LISTED[dormant](viewer=viewer.pk)]


def _visible_ids(which: Q) -> prepared.Query:
    return prepared.Query(lambda: seen_one_by_one(ANY_VIEWER).filter(which).values_list("pk"))


_LISTED = {False: _visible_ids(IN_USE), True: _visible_ids(DORMANT), None: _visible_ids(IN_USE | DORMANT)}


def ids_of(viewer: Account, handles: list[str], field: str) -> list[int]:
    wanted = [tidy_handle(handle) for given in handles for handle in given.replace(",", " ").split()]
    wanted = [viewer.handle if handle == "me" and viewer.is_agent else handle for handle in wanted]
    found = dict(seen_one_by_one(viewer).filter(handle__in=wanted).values_list("handle", "pk"))
    for handle in wanted:
        if handle not in found:
            raise no_agent(handle, field)
    return list(found.values())


def _task_conditions(viewer: Account, filters: Filters, refs: list[str], grammar: Grammar) -> list[Q]:
    """Returns a condition on `IndexedTask` for each filter that is about tasks."""
    conditions = [full_text.condition(filters.query, grammar)] if filters.query else []
    if filters.ref:
        conditions.append(Q(refs__overlap=refs) | Q(wait_refs__overlap=refs))
    if filters.state:
        conditions.append(Q(state=filters.state.value))
    if filters.waiting_on:
        waits = Q(waiting_on__contains=[filters.waiting_on.value])
        if filters.waiting_on == WaitingOn.OPERATOR:
            waits |= Q(pk__in=queries.tasks_with_a_waiting_pull_request(viewer))
        conditions.append(waits)
    return conditions


def _halt_condition(query: str, refs: list[str], grammar: Grammar) -> Q:
    """Returns a condition on `Account` that its halt names one of `refs`, or the ref or `#7` that the query is."""
    match full_text.parse(query, grammar):
        case [[term]] if not term.negated and (term.ref or term.number):
            return Q(board__halt__ref__regex=term.pattern)
    return Q(board__halt__ref__in=refs) if refs else Q()


def refs_named(viewer: Account, text: str, grammar: Grammar) -> list[str]:
    """Returns the ref and, if the viewer may read its pull request or issue, those from before or after a rename."""
    if not (ref := tidy_ref(text, grammar, "ref")):
        return []
    names = [name for (name,) in _names_of_the_same_row(ref=ref)]
    return names if len(names) > 1 and forge.rows_by_ref([ref], viewer=viewer) else [ref]


@prepared.Query
def _names_of_the_same_row() -> QuerySet[RefName, Any]:
    named = RefName.objects.filter(ref=prepared.Parameter("ref", TextField()))
    same = Q(pull_request=Subquery(named.values("pull_request"))) | Q(issue=Subquery(named.values("issue")))
    return RefName.objects.filter(same).values_list("ref")
