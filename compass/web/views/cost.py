"""What Settings > Cost and an agent's page show of cost, and the action that sets a budget."""

from datetime import timedelta
from typing import Any

from django.http import HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_POST

from boards.models import ModelPrice
from boards.usage import budgets, selectors
from boards.usage.schemas import GroupBy, NewBudget
from compass.accounts.models import Account
from compass.accounts.sessions import signed_in
from compass.core.periods import Period
from compass.web.forms import filled_in, success
from compass.web.request import SignedInRequest
from compass.web.time_zones import start_of_today, zone_of

WEEK = timedelta(days=7)


def lately(request: SignedInRequest, agent: Account | None = None) -> dict[str, Any]:
    """Returns the cost of today and of the last week, for one agent or for all that the viewer sees."""
    today, models = (
        selectors.by_model_since(agent, since)
        if agent
        else selectors.grouped(request.user, GroupBy.MODEL, Period(since, None), zone_of(request))
        for since in (start_of_today(request), timezone.now() - WEEK)
    )
    return {"today": selectors.added_up(today) if today else None, "week": selectors.added_up(models), "models": models}


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    spent = {
        **lately(request),
        "budget": budgets.describe(request.user),
        "tz": zone_of(request).key,
        "overridden": set(ModelPrice.objects.values_list("model", flat=True)),
    }
    return {"spent": spent}


@require_POST
@signed_in
def set_budget(request: SignedInRequest) -> HttpResponse:
    new = NewBudget.parse({**filled_in(request.POST, "agent_daily_usd", "fleet_daily_usd"), "tz": zone_of(request).key})
    budgets.change(request.user, new)
    return success("Saved.")
