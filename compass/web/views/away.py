"""The summary "While you were away" in the inbox, and the pages' word that the person is there."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from pydantic import Field

from boards.history import away
from boards.usage import selectors as usage
from compass.accounts.sessions import signed_in
from compass.core.periods import PeriodQuery
from compass.inbox.services import announce
from compass.web.forms import success
from compass.web.history_rows import history_url
from compass.web.layout import Layout
from compass.web.request import SignedInRequest
from compass.web.time_zones import parse_period

DEAREST_SHOWN = 200

_LOOKS = {
    away.News.MERGED: ("merged", "merged"),
    away.News.FINISHED: ("finished", "done"),
    away.News.STUCK: ("newly stuck", "blocked"),
    away.News.STOPPED: ("stopped", "stopped"),
}


class SpendingQuery(PeriodQuery):
    since: str = Field("today", max_length=64)


def summary_context(request: SignedInRequest) -> dict[str, Any]:
    """Opening the inbox shows that the person is there. The page's fetches of itself do not."""
    if "Compass-Refetch" not in request.headers:
        away.attend(request.user)
    if (period := away.absence(request.user)) is None:
        return {}
    ends = {name: moment and moment.isoformat() for name, moment in period._asdict().items()}
    lines = [
        (line, *_LOOKS[line.news], history_url(news=line.news, **ends)) for line in away.summary(request.user, period)
    ]
    spent = usage.of_own_agents(request.user, period)
    return {"absence": period, "ends": ends, "missed": lines, "missed_cost": spent, "missed_url": history_url(**ends)}


@require_safe
@never_cache
@signed_in
def spending(request: SignedInRequest) -> HttpResponse:
    period = parse_period(SpendingQuery, request).period()
    rows = away.spent_by_task(request.user, period)
    shown, rest = rows[:DEAREST_SHOWN], rows[DEAREST_SHOWN:]
    context = {"period": period, "rows": shown, "more": len(rest), "rest": usage.added_up(rest)}
    return render(request, "web/spent.html", {"layout": Layout.for_user(request.user), **context})


@require_POST
@signed_in
def attend(request: SignedInRequest) -> HttpResponse:
    away.attend(request.user, sees_the_summary=request.POST.get("in_the_inbox") == "true")
    return HttpResponse(status=204)


@require_POST
@signed_in
def put_away(request: SignedInRequest) -> HttpResponse:
    away.put_away(request.user)
    announce(request.user.pk)
    return success()
