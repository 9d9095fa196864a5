"""Searches boards. The filters on tasks must all hold for one and the same task."""

from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Func, IntegerField, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Coalesce

from boards import full_text, selectors, storage
from boards.inputs import Filters, Moment
from boards.models import IndexedTask, NamedRef
from boards.paging import AMONG_DORMANT, in_use_first
from boards.patching import tidy_ref
from boards.refs import queries
from boards.schemas import BoardPage, WaitingOn
from compass.accounts.models import ACCOUNT_COLUMNS, DORMANT, IN_USE, Account, account_from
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
_FUTURE = datetime.max.replace(tzinfo=UTC)


class Match(NamedTuple):
    agent: Account
    written_at: datetime
    """1970 for a board that was never written."""
    task_keys: list[str]
    """The tasks that match the filters on tasks. Empty where there is no such filter."""
    size: int = 0
    """Of its stored tasks, in bytes."""


def search(viewer: Account, filters: Filters, handles: list[str], field: str = "agent") -> JsonData[BoardPage]:
    """Returns a page of matching boards, most recently written first, with dormant agents' after the rest.

    A retired agent is found only if `handles` names it. `field` names `handles` in an error.
    """
    grammar = forge.grammar()
    named = ids_of(viewer, handles, field) if handles else None
    refs = refs_named(viewer, filters.ref, grammar)
    before, handle = paging.read_cursor(filters.cursor, tuple[Moment, str]) if filters.cursor else (None, "")

    def read(dormant: bool, after: str, count: int) -> list[Match]:
        keys = _matching(viewer, named or _listed(viewer, dormant=dormant), filters, refs, grammar)
        latest = _LATEST[None if named else dormant]
        rows = latest.first(count, agents=list(keys), before=before if after else _FUTURE, after=after) if keys else []
        return [Match(account_from(row), written_at, keys[row[0]], size or 0) for written_at, size, *row in rows]

    found, mark = in_use_first(
        viewer, filters.model_copy(update={"dormant": False}) if named else filters, handle, read
    )
    if (fitting := paging.most_rows(match.size for match in found)) < len(found):
        found = found[:fitting]
        mark = AMONG_DORMANT if found[-1].agent.dormant_since and not named else ""
    stored = storage.read([match.agent.pk for match in found])
    boards = selectors.boards(viewer, [match.agent for match in found], grammar, stored)
    for match, board in zip(found, boards, strict=True):
        board["matched_task_keys"] = [key for key in stored[match.agent.pk].task_keys if key in match.task_keys]
    cursor = None if mark is None else paging.cursor_at((found[-1].written_at, mark + found[-1].agent.handle))
    return JsonData(BoardPage, {"results": boards, "next": cursor})


def among(viewer: Account, agent_ids: list[int], filters: Filters, grammar: Grammar) -> set[int]:
    """Returns those of these agents whose boards match. Here `ref` may also be a part of one, as while it is typed."""
    try:
        refs = refs_named(viewer, filters.ref, grammar)
    except InvalidArgument:
        named = NamedRef.objects.filter(agent__in=Ids(agent_ids), ref__icontains=filters.ref.strip())
        refs = list(named.values_list("ref", flat=True).distinct())
    return set(_matching(viewer, agent_ids, filters, refs, grammar))


def _matching(
    viewer: Account, ids: list[int], filters: Filters, refs: list[str], grammar: Grammar
) -> dict[int, list[str]]:
    """Returns `Match.task_keys` by the id of each matching agent. `refs` are those that `filters.ref` stands for."""
    if filters.halt and ids:
        ids = _narrowed(ids, Q(board__halt__kind=filters.halt.value))
    if not ids or not (conditions := _task_conditions(viewer, filters, refs, grammar)):
        return {agent_id: [] for agent_id in ids}
    tasks = IndexedTask.objects.filter(*conditions, agent__in=Ids(ids))
    keys = dict(tasks.values_list("agent").annotate(keys=ArrayAgg("key")))
    without_a_task = _halt_condition(filters.query, refs, grammar)
    if filters.waiting_on == WaitingOn.OPERATOR:
        # As in the roster's count, a pull request waits on the operator even if it is on no task.
        without_a_task |= Q(pk__in=queries.agents_with_a_waiting_pull_request(viewer))
    others = _narrowed(ids, without_a_task) if without_a_task and len(conditions) == 1 else []
    return {agent_id: [] for agent_id in others} | keys


def _narrowed(ids: list[int], condition: Q) -> list[int]:
    return list(Account.objects.filter(condition, pk__in=Ids(ids)).values_list("pk", flat=True))


def _latest(which: Q) -> QuerySet[Account, Any]:
    """The ids are all `which` already. Saying so keeps any plan away from the other agents' rows."""
    agents = Account.objects.filter(which, pk__in=prepared.IdList("agents"))
    agents = agents.annotate(written_at=Coalesce("board__written_at", _NEVER))
    before, after = prepared.Parameter("before"), prepared.Parameter("after")
    later = Q(written_at__lte=before) & (Q(handle__gt=after) | Q(written_at__lt=before))
    size = Func("board__tasks", function="octet_length", output_field=IntegerField())
    return agents.filter(later).order_by("-written_at", "handle").values_list("written_at", size, *ACCOUNT_COLUMNS)


_LATEST = {
    dormant: prepared.Query(partial(_latest, which))
    for dormant, which in ((False, IN_USE), (True, DORMANT), (None, Q()))
}


def _listed(viewer: Account, *, dormant: bool) -> list[int]:
    """Returns ids and not a subquery, so that PostgreSQL goes by its indexes to these agents' rows alone."""
    return [agent_id for (agent_id,) in _LISTED[dormant](viewer=viewer.pk)]


def _visible_ids(which: Q) -> prepared.Query:
    return prepared.Query(lambda: seen_one_by_one(ANY_VIEWER).filter(which).values_list("pk"))


_LISTED = {False: _visible_ids(IN_USE), True: _visible_ids(DORMANT)}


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
