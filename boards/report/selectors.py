"""Makes a report for a viewer, from the history and usage that they may read now."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import timedelta

from django.conf import settings
from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Count, Exists, F, FloatField, Func, OuterRef, Q, QuerySet, Value
from django.utils import timezone

from boards import search
from boards.history import selectors as history
from boards.history.schemas import EntryKind
from boards.models import HistoryEntry, Usage
from boards.report import issues, queries, waits
from boards.report.days import Days, midnight
from boards.report.schemas import (
    AgentFigures,
    DayFigures,
    ModelFigures,
    Report,
    ReportQuery,
    ReportScope,
    ReportTotals,
)
from boards.report.tally import Tally
from boards.usage import selectors as usage
from boards.usage.schemas import Spent
from compass.accounts.models import IN_USE, Account
from compass.accounts.selectors import fleet_owner, seen_one_by_one

DEFAULT_LENGTH = timedelta(weeks=1)
MOST_DAYS = 1000
MOST_AGENTS = 500
MOST_MODELS = 50
MOST_RESULTS = 1000
"""How many finished tasks and merges the list of issues is made from."""
_FEW_AGENTS = 50


class _Tallies:
    def __init__(self) -> None:
        self.total = Tally()
        self.days = defaultdict[int, Tally](Tally)
        self.agents = defaultdict[int, Tally](Tally)
        self.models = defaultdict[str, Tally](Tally)

    def of(self, day: int, agent_id: int) -> tuple[Tally, ...]:
        return self.total, self.days[day], self.agents[agent_id]


def report(viewer: Account, query: ReportQuery) -> Report:
    (days, left_out), chosen = _days(query), _agents(viewer, query)
    handles = dict(chosen.filter(_may_count(days)).values_list("pk", "handle"))
    tallies, by_issue, results = _Tallies(), [], []
    if handles and days.dates:
        entries = history.readable(viewer, list(handles)).filter(is_copy=False)
        _count_results(tallies, entries, days)
        _count_waits(tallies, viewer, handles, days)
        _count_usage(tallies, handles, days)
        results = issues.latest_results(entries.filter(days.period.holds("at")), MOST_RESULTS)
    total = tallies.total
    agents = [AgentFigures(agent=handles[pk], **tally.figures()) for pk, tally in tallies.agents.items()]
    agents.sort(key=lambda row: (-row.merged, -row.finished, *_dearest_first(row.spent), row.agent))
    models = [ModelFigures(model=name, spent=spent) for name, each in tallies.models.items() if (spent := each.spent)]
    models.sort(key=lambda row: (*_dearest_first(row.spent), row.model))
    if len(results) < (in_all := total.finished + total.merged):
        left_out.append(
            f"Issues are listed for the latest {len(results):,} of {in_all:,} finished tasks and merges. "
            "Choose a shorter period or fewer agents for the rest."
        )
    for name, rows, most in (("agents", agents, MOST_AGENTS), ("models", models, MOST_MODELS)):
        if len(rows) > most:
            left_out.append(f"Only the first {most:,} of {len(rows):,} {name} are listed.")
    if results:
        at_any_time = history.readable(viewer, chosen).filter(is_copy=False)
        by_issue = issues.by_issue(viewer, results, handles, at_any_time, days.period)
    return Report(
        since=days.since,
        until=days.until,
        tz=query.tz,
        totals=ReportTotals(agents=len(agents), p90_seconds_to_merge=total.p90_seconds_to_merge, **total.figures()),
        days=[DayFigures(date=date, **tallies.days[place].figures()) for place, date in enumerate(days.dates)],
        agents=agents[:MOST_AGENTS],
        issues=by_issue,
        models=models[:MOST_MODELS],
        left_out=left_out,
    )


def _days(query: ReportQuery) -> tuple[Days, list[str]]:
    """Also returns a sentence if the period's start had to be cut."""
    now = timezone.now()
    since, until = query.period(now)
    until = min(until or now, now)
    since = since or until - DEFAULT_LENGTH
    oldest, reason = max(
        (now - timedelta(days=settings.HISTORY_DAYS), f"History is kept for {settings.HISTORY_DAYS:,} days"),
        (until - timedelta(days=MOST_DAYS), f"A report covers {MOST_DAYS:,} days at most"),
    )
    first_day = oldest.astimezone(query.zone).date()
    start = max(since, midnight(first_day, query.zone))
    left_out = [f"{reason}, so nothing before {first_day} is counted."] if since < start else []
    return Days(min(start, until), until, query.zone), left_out


def _agents(viewer: Account, query: ReportQuery) -> QuerySet[Account]:
    agents = seen_one_by_one(viewer)
    if query.agent:
        agents = agents.filter(pk__in=search.ids_of(viewer, query.agent, "agent"))
    if query.scope == ReportScope.MINE:
        agents = agents.filter(owner=fleet_owner(viewer))
    return agents


def _may_count(days: Days) -> Q:
    """Leaves out the agents that were gone before the period. A wait in it may end, and get its entry, after it."""
    entries = HistoryEntry.objects.filter(agent=OuterRef("pk"), at__gte=days.since)
    return IN_USE | Exists(entries) | Exists(Usage.objects.filter(days.period.holds("at"), agent=OuterRef("pk")))


def _count_results(tallies: _Tallies, entries: QuerySet[HistoryEntry], days: Days) -> None:
    done = entries.filter(days.period.holds("at"), kind=EntryKind.TASK_DONE)
    for agent_id, on_days in queries.finished(days, done):
        for day, count in Counter(on_days).items():
            for tally in tallies.of(day, agent_id):
                tally.finished += count
    took = Func(Value("epoch"), F("at") - F("task_started_at"), function="date_part", output_field=FloatField())
    merges = entries.filter(queries.ON_THE_DAY, kind=EntryKind.PULL_REQUEST_MERGED).values_list("agent")
    # A task can be started for a pull request after its merge, which says nothing of how long that took.
    merges = merges.annotate(count=Count("*"), took=ArrayAgg(took, filter=Q(task_started_at__lte=F("at"))))
    for day, agent_id, count, seconds in queries.for_each_day(days, merges):
        for tally in tallies.of(day, agent_id):
            tally.merged += count
            tally.seconds_to_merge += seconds or ()


def _count_waits(tallies: _Tallies, viewer: Account, agent_ids: Collection[int], days: Days) -> None:
    for agent_id, party, by_day in waits.seconds_waited(viewer, agent_ids, days):
        for day, seconds in enumerate(by_day):
            tallies.days[day].waited[party] += seconds
        for tally in (tallies.total, tallies.agents[agent_id]):
            tally.waited[party] += sum(by_day)


def _count_usage(tallies: _Tallies, agent_ids: Collection[int], days: Days) -> None:
    used = Usage.objects.filter(queries.ON_THE_DAY)
    if len(agent_ids) <= _FEW_AGENTS:  # For many, it is quicker to check the sums than each row.
        used = used.filter(agent__in=agent_ids)
    for day, agent_id, model, *values in queries.usage(days, agent_ids, usage.sums_by(used, "agent_id", "model")):
        sums = dict(zip(Spent.model_fields, values, strict=True))
        if model is not None:
            tallies.models[model].usage.append(sums)
            tallies.total.usage.append(sums)
        else:
            (tallies.agents[agent_id] if day is None else tallies.days[day]).usage.append(sums)


def _dearest_first(spent: Spent | None) -> tuple[float, int]:
    return (-(spent.cost_usd or 0), -spent.unpriced_tokens) if spent else (0, 0)
