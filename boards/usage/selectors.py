"""Sums of usage, for a viewer. Only that of agents whom the viewer sees is counted."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import F, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import TruncDate
from django.db.models.lookups import IsNull
from pydantic import NonNegativeInt

from boards.models import IndexedTask, RemovedTask, Usage
from boards.usage.prices import cost_of_usage
from boards.usage.schemas import GroupBy, Spent, UsagePage, UsageQuery, UsageRow
from compass.accounts.models import Account
from compass.accounts.selectors import ANY_VIEWER, access_agent, handles_of, seen_one_by_one, visible_agents
from compass.core import paging, prepared
from compass.core.periods import Period
from compass.core.prepared import Parameter
from forge import selectors as forge
from forge.models import PullRequest

Sums = Mapping[str, Any]
"""The fields of `Spent`."""


class _Task(NamedTuple):
    title: str
    refs: list[str]


def page(viewer: Account, query: UsageQuery) -> UsagePage:
    """Returns days in order, and anything else with the dearest first."""
    agent = access_agent(viewer, query.agent, "agent") if query.agent else None
    start = paging.read_cursor(query.cursor, NonNegativeInt) if query.cursor else 0
    rows, end = grouped(viewer, query.group_by, query.period(), query.zone, agent), start + query.limit
    return UsagePage(results=rows[start:end], next=paging.cursor_at(end) if end < len(rows) else None)


def grouped(
    viewer: Account, group_by: GroupBy, period: Period, zone: tzinfo, agent: Account | None = None
) -> list[UsageRow]:
    usage = (Usage.objects.filter(agent=agent) if agent else visible(viewer)).filter(period.holds("at"))
    match group_by:
        case GroupBy.DAY:
            days = _sums(usage.annotate(day=TruncDate("at", tzinfo=zone)), "day")
            return [UsageRow(key=str(sums["day"]), **sums) for sums in sorted(days, key=lambda sums: sums["day"])]
        case GroupBy.MODEL:
            found = [UsageRow(key=sums["model"], **sums) for sums in _sums(usage, "model")]
        case GroupBy.AGENT:
            handles = _handles(by_agent := _sums(usage, "agent_id"))
            found = [UsageRow(key=handles[sums["agent_id"]], **sums) for sums in by_agent]
        case GroupBy.TASK:
            found = _by_task(usage, _tasks(viewer, period.since))
        case GroupBy.REF:
            found = _by_ref(viewer, usage, _tasks(viewer, period.since))
    return sorted(found, key=_dearest_first)


def visible(viewer: Account) -> QuerySet[Usage]:
    return Usage.objects.filter(agent__in=visible_agents(viewer).values("pk"))


def total(usage: QuerySet[Usage]) -> Spent | None:
    """None if there is no such usage."""
    sums = usage.aggregate(**_columns())
    return None if sums["input_tokens"] is None else Spent(**_rounded(sums))


def by_agent_since(agent_ids: list[int], since: datetime) -> dict[int, Spent]:
    """The caller has checked who may see these agents."""
    return _spent(_by_agent(agents=agent_ids, since=since))


@prepared.Query
def _by_agent() -> QuerySet[Usage, Any]:
    return _rows_by(Usage.objects.filter(agent__in=prepared.IdList("agents"), at__gte=Parameter("since")), "agent")


def by_model_since(agent: Account, since: datetime) -> list[UsageRow]:
    """Returns the dearest first. The caller has checked who may see the agent."""
    found = _spent(_by_model(agent=agent.pk, since=since))
    return sorted((UsageRow(key=model, **dict(spent)) for model, spent in found.items()), key=_dearest_first)


@prepared.Query
def _by_model() -> QuerySet[Usage, Any]:
    return _rows_by(Usage.objects.filter(agent=Parameter("agent"), at__gte=Parameter("since")), "model")


def of_own_agents(owner: Account, period: Period) -> Spent | None:
    return _spent(_of_own_agents(owner=owner.pk, **period.bounds())).get(owner.pk)


@prepared.Query
def _of_own_agents() -> QuerySet[Usage, Any]:
    within = Usage.objects.filter(at__gte=Parameter("since"), at__lt=Parameter("until"))
    return _rows_by(within.filter(agent__owner=Parameter("owner")), "agent__owner")


def of_tasks(viewer: Account, agent: Account) -> dict[UUID | None, Spent]:
    """Returns the cost of each task on a visible agent's board by id, with what was spent on it before a hand-over."""
    return _spent(_of_tasks(viewer=viewer.pk, agent=agent.pk))


@prepared.Query
def _of_tasks() -> QuerySet[Usage, Any]:
    tasks = IndexedTask.objects.filter(agent=Parameter("agent")).values("uid")
    seen = prepared.finds(seen_one_by_one(ANY_VIEWER).filter(pk=OuterRef("agent")))
    usage = Usage.objects.filter(Q(agent=Parameter("agent")) | seen, task_id__in=tasks)
    return _rows_by(usage, "task_id")


def of_pull_request(viewer: Account, row: PullRequest) -> Spent | None:
    """Returns the cost of the tasks that name it. The caller has checked the viewer's grant."""
    names = list(row.names.values_list("ref", flat=True))
    return total(_on_tasks(viewer, _tasks(viewer, row.created_at, Q(refs__overlap=names))))


def added_up(parts: Iterable[Spent]) -> Spent:
    return Spent(**added([vars(part) for part in parts]))


def added(parts: list[Sums]) -> Sums:
    sums = {name: sum(part[name] or 0 for part in parts) for name in Spent.model_fields}
    return _rounded(sums | ({"cost_usd": None} if all(part["cost_usd"] is None for part in parts) else {}))


def sums_by(usage: QuerySet[Usage], *columns: str) -> QuerySet[Usage, Any]:
    """Returns rows of those columns and the fields of `Spent`."""
    sums: QuerySet[Usage, Any] = usage.values(*columns).annotate(**_columns())
    return sums


def _on_tasks(viewer: Account, uids: Iterable[UUID | None]) -> QuerySet[Usage]:
    """Few agents have worked on a few tasks, so only those are checked."""
    usage = Usage.objects.filter(task_id__in=uids)
    workers = set(usage.values_list("agent", flat=True).distinct())
    return usage.filter(agent__in=list(seen_one_by_one(viewer).filter(pk__in=workers).values_list("pk", flat=True)))


def _columns() -> dict[str, Any]:
    cost, written = cost_of_usage(), F("cache_write") + F("cache_write_1h")
    return {
        "input_tokens": Sum("input"),
        "output_tokens": Sum("output"),
        "cache_read_tokens": Sum("cache_read"),
        "cache_write_tokens": Sum(written),
        "cost_usd": Sum(cost),
        "unpriced_tokens": Sum(
            F("input") + F("output") + F("cache_read") + written, filter=Q(IsNull(cost, True)), default=0
        ),
    }


def _sums(usage: QuerySet[Any], *by: str) -> list[Sums]:
    return [_rounded(sums) for sums in sums_by(usage, *by)]


def _rows_by(usage: QuerySet[Usage], column: str) -> QuerySet[Usage, Any]:
    """For a prepared query, whose rows go to `_spent`."""
    return sums_by(usage, column).values_list(column, *Spent.model_fields)


def _spent(rows: Iterable[Sequence[Any]]) -> dict[Any, Spent]:
    return {key: Spent(**_rounded(dict(zip(Spent.model_fields, sums, strict=True)))) for key, *sums in rows}


def _dearest_first(row: UsageRow) -> tuple[Any, ...]:
    return -(row.cost_usd or 0), -row.unpriced_tokens, row.key or "", row.agent or "", str(row.task_id)


def _rounded(sums: dict[str, Any]) -> Sums:
    """The last digits of a sum of floats depend on its order."""
    sums["cost_usd"] = sums["cost_usd"] and round(sums["cost_usd"], 9)
    return sums


def _handles(sums: list[Sums]) -> dict[int, str]:
    return handles_of({each["agent_id"] for each in sums})


def _tasks(viewer: Account, since: datetime | None, *conditions: Q) -> dict[UUID | None, _Task]:
    """Returns the tasks in the viewer's sight that have been on a board at any time from `since` on."""
    seen = Q(*conditions, agent__in=visible_agents(viewer).values("pk"))
    removed = RemovedTask.objects.filter(seen, Period(since, None).holds("removed_at"))
    found = [tasks.values_list("uid", "title", "refs") for tasks in (removed, IndexedTask.objects.filter(seen))]
    return {uid: _Task(title, refs) for tasks in found for uid, title, refs in tasks if uid}


def _by_task(usage: QuerySet[Usage], tasks: Mapping[UUID | None, _Task]) -> list[UsageRow]:
    handles = _handles(by_task := _sums(usage, "agent_id", "task_id", "task_key"))
    return [
        UsageRow(
            key=sums["task_key"] or None,
            agent=handles[sums["agent_id"]],
            title=task.title if (task := tasks.get(sums["task_id"])) else None,
            **sums,
        )
        for sums in by_task
    ]


def _by_ref(viewer: Account, usage: QuerySet[Usage], tasks: Mapping[UUID | None, _Task]) -> list[UsageRow]:
    """A task counts in full for each of its refs, so these rows do not add up to the total."""
    by_task = [(task.refs, sums) for sums in _sums(usage, "task_id") if (task := tasks.get(sums["task_id"]))]
    shown = forge.readable_names(viewer, {ref for refs, _ in by_task for ref in refs})
    parts = defaultdict(list)
    for refs, sums in by_task:
        for ref in {shown[ref] for ref in refs if ref in shown}:
            parts[ref].append(sums)
    return [UsageRow(key=ref, **added(sums)) for ref, sums in parts.items()]
