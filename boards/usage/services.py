"""Stores what agents report, and a tenant admin's prices."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from boards.models import Board, IndexedTask, ModelPrice, ReportedTotals, Usage
from boards.usage import budgets
from boards.usage.prices import list_cost
from boards.usage.schemas import Total
from compass.accounts import throttling
from compass.accounts.models import Account
from compass.accounts.selectors import viewers_of_agent
from compass.agent.usage.records import MODEL_PATTERN, QUARTER_HOUR, Tokens
from compass.core import events
from compass.core.errors import Conflict, InvalidArgument

QUARTER = timedelta(seconds=QUARTER_HOUR)
NEW_TOTALS_PER_HOUR = 5000
"""A conversation makes about four for each model. `compass-agent` keeps what is refused, and sends it later."""


def record(agent: Account, totals: Sequence[Total]) -> int:
    """Stores what these running totals have beyond those reported before, and returns how many tokens that is."""
    assert agent.owner_id
    now, added = timezone.now(), Tokens()
    budgets.lock(agent.owner_id)
    focus = _focus(agent)
    for total in totals:
        # The totals of an earlier time are gone, so it could not be told from a repeat.
        if _kept_since(now) + QUARTER < total.at < now + timedelta(days=365) and any(new := _new(agent, total)):
            _add(agent, None if total.earlier else focus, total, min(total.at, now), new)
            added = added.plus(new)
    if any(added):
        budgets.check(agent.owner_id, agent, [min(total.at, now) for total in totals])
        events.publish("usage_changed", to=viewers_of_agent, subject=agent.pk, agent=agent.handle)
    return added.prompt + added.output


def save_price(price: ModelPrice) -> None:
    price.model = price.model.strip().lower()
    if not re.fullmatch(MODEL_PATTERN, price.model):
        raise InvalidArgument(
            "Write one model's name as Settings > Cost shows it, with no provider before it.", "model"
        )
    if ModelPrice.objects.filter(model=price.model).exclude(pk=price.pk).exists():
        raise Conflict(f"{price.model} has a price already. Change that one.", "model")
    price.save()
    budgets.check_all()


def delete_prices(prices: Sequence[ModelPrice]) -> None:
    ModelPrice.objects.filter(pk__in=[price.pk for price in prices]).delete()
    budgets.check_all()


def _kept_since(now: datetime) -> datetime:
    return now - timedelta(days=settings.HISTORY_DAYS)


def _quarter(moment: datetime) -> datetime:
    return datetime.fromtimestamp(moment.timestamp() // QUARTER_HOUR * QUARTER_HOUR, UTC)


def _focus(agent: Account) -> tuple[UUID | None, str] | None:
    key = Board.objects.filter(agent=agent).values("focus")
    return IndexedTask.objects.filter(agent=agent, key__in=key).values_list("uid", "key").first()


def _new(agent: Account, total: Total) -> Tokens:
    """A repeat adds nothing, and nor does a report that a later one has overtaken."""
    key = {"owner_id": agent.owner_id, "conversation": total.conversation, "quarter": _quarter(total.at)}
    reported = ReportedTotals.objects.filter(**key).first() or ReportedTotals(**key)
    price = f"{total.model} {total.context_over} {total.tier}"
    known = Tokens(*reported.totals.get(price, ()))
    if any(new := Tokens(**total.tokens.model_dump()).beyond(known)):
        if price not in reported.totals:
            throttling.count_new(agent, "usage totals", NEW_TOTALS_PER_HOUR)
        reported.totals[price] = known.plus(new)
        reported.save()
    return new


def _add(agent: Account, task: tuple[UUID | None, str] | None, total: Total, at: datetime, tokens: Tokens) -> None:
    cost = list_cost(total.model, tokens, at, context_over=total.context_over, tier=total.tier)
    task_id, task_key = task or (None, "")
    key = {"agent": agent, "task_id": task_id, "task_key": task_key, "model": total.model}
    same_quarter = Usage.objects.filter(at__gte=_quarter(at), at__lt=_quarter(at) + QUARTER)
    usage = same_quarter.filter(list_usd__isnull=cost is None, **key).first() or Usage(at=at, **key)
    usage.at = max(usage.at, at)
    usage.list_usd = None if cost is None else cost + (usage.list_usd or 0)
    for name, count in tokens._asdict().items():
        setattr(usage, name, getattr(usage, name) + count)
    usage.save()
