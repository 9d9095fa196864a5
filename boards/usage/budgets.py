"""Daily budgets. Passing one is noted when usage arrives, so that the inbox adds nothing up. It stops nothing."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet, Sum
from django.utils import timezone

from boards.models import Budget, Overrun, Usage
from boards.usage.prices import cost_of_usage
from boards.usage.schemas import BudgetOut, NewBudget
from compass.accounts.models import Account
from compass.accounts.selectors import only_the_account
from compass.core import events, prepared, tenancy

SHOWN_FOR = timedelta(hours=24)
"""Not just until midnight, or whoever sleeps through the evening would never see it."""
REMEMBERED_FOR = timedelta(days=3)


def lock(owner_id: int) -> None:
    """Guards an owner's usage, running totals and overruns."""
    tenancy.lock(f"usage {owner_id}")


def describe(owner: Account) -> BudgetOut:
    return BudgetOut.model_validate(Budget.objects.filter(owner=owner).first() or Budget(), from_attributes=True)


def change(owner: Account, new: NewBudget) -> None:
    lock(owner.pk)
    Budget.objects.update_or_create(owner=owner, defaults=new.model_dump(exclude=None if new.tz else {"tz"}))
    _check_afresh(owner.pk)


def overruns(owner: Account, now: datetime) -> list[Overrun]:
    """Returns the latest of each agent, and of the fleet, while it is recent."""
    return [prepared.instance(Overrun, row) for row in _overruns(owner=owner.pk, since=now - SHOWN_FOR)]


@prepared.Query
def _overruns() -> QuerySet[Overrun, Any]:
    recent = Overrun.objects.filter(owner=prepared.Parameter("owner"), passed_at__gt=prepared.Parameter("since"))
    return recent.order_by("agent_id", "-day").distinct("agent_id").values_list(*prepared.columns(Overrun))


def check(owner_id: int, agent: Account, moments: Iterable[datetime]) -> None:
    """Notes any budget that the agent's usage at these times has passed. The caller holds `lock`."""
    if budget := Budget.objects.filter(owner=owner_id).first():
        recent = timezone.now() - SHOWN_FOR
        for day in {_day(budget, moment) for moment in moments if moment > recent}:
            noted = set(Overrun.objects.filter(owner=owner_id, day=day).values_list("agent", flat=True))
            passed = {} if agent.pk in noted else _agents_past(budget, day, Q(agent=agent))
            _note(budget, day, passed | ({} if None in noted else _fleet_past(budget, day)))


def check_all() -> None:
    """For a change of prices, which may take any fleet over its budget or back under it."""
    for owner_id in Budget.objects.order_by("owner").values_list("owner", flat=True):
        lock(owner_id)
        _check_afresh(owner_id)


def _check_afresh(owner_id: int) -> None:
    """An overrun that still holds stays the same item. Of earlier days, none is added."""
    budget, noted = Budget.objects.get(owner=owner_id), list(Overrun.objects.filter(owner=owner_id))
    today = _day(budget, timezone.now())
    days = {today, *(overrun.day for overrun in noted)}
    passed = {day: _agents_past(budget, day, Q(agent__owner=owner_id)) | _fleet_past(budget, day) for day in days}
    for overrun in noted:
        if limit := passed[overrun.day].pop(overrun.agent_id, None):
            overrun.limit_usd = limit
            overrun.save(update_fields=["limit_usd"])
        else:
            overrun.delete()
    _note(budget, today, passed[today])
    _announce(owner_id)


def _agents_past(budget: Budget, day: date, agents: Q) -> dict[int | None, float]:
    if budget.agent_daily_usd is None:
        return {}
    sums = Usage.objects.filter(agents, _on(budget, day)).values("agent").annotate(cost=Sum(cost_of_usage()))
    return {row["agent"]: budget.agent_daily_usd for row in sums if _passes(row["cost"], budget.agent_daily_usd)}


def _fleet_past(budget: Budget, day: date) -> dict[int | None, float]:
    if budget.fleet_daily_usd is None:
        return {}
    sums = Usage.objects.filter(_on(budget, day), agent__owner=budget.owner_id).aggregate(cost=Sum(cost_of_usage()))
    return {None: budget.fleet_daily_usd} if _passes(sums["cost"], budget.fleet_daily_usd) else {}


def _passes(cost: float | None, limit: float) -> bool:
    return round(cost or 0, 9) > limit


def _day(budget: Budget, moment: datetime) -> date:
    return moment.astimezone(ZoneInfo(budget.tz)).date()


def _on(budget: Budget, day: date) -> Q:
    start, end = (datetime.combine(each, time(), ZoneInfo(budget.tz)) for each in (day, day + timedelta(days=1)))
    return Q(at__gte=start, at__lt=end)


def _note(budget: Budget, day: date, limits: dict[int | None, float]) -> None:
    if limits:
        Overrun.objects.bulk_create(
            Overrun(owner_id=budget.owner_id, agent_id=agent_id, day=day, limit_usd=limit, passed_at=timezone.now())
            for agent_id, limit in limits.items()
        )
        _announce(budget.owner_id)


def _announce(owner_id: int) -> None:
    events.publish("inbox_changed", to=only_the_account, subject=owner_id)
