"""The inbox, which is the home page."""

from datetime import timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from asks.schemas import AskOut, WaitingAsk
from compass.accounts.models import DORMANT, Account
from compass.accounts.sessions import signed_in
from compass.approvals.selectors import is_away
from compass.inbox.items.asks import ask_item
from compass.inbox.schemas import Item
from compass.web import inbox_rows, posts
from compass.web.layout import Layout
from compass.web.request import SignedInRequest
from compass.web.views import connect

SHOWN = 50
WELCOME_LASTS = timedelta(minutes=10)


@require_safe
@never_cache
@signed_in
def inbox(request: SignedInRequest) -> HttpResponse:
    layout = Layout.for_user(request.user)
    items = layout.inbox if "all" in request.GET else layout.inbox[:SHOWN]
    left = set(posts.kept_ask_ids(request)) - {item.ask_id for item in items if item.ask_id}
    kept = [_kept_item(post["ask"]) for post in posts.asks_by_id(request.user, layout, left).values()]
    shown = sorted([*items, *kept], key=lambda item: (item.since, item.id))
    context = {
        "layout": layout,
        "away": is_away(request.user.pk),
        "rows": inbox_rows.rows(request.user, layout, shown),
        "hidden": len({item.id for item in layout.inbox} - {item.id for item in shown}),
        "setup": None if shown else _welcome(request, request.user, layout),
    }
    return render(request, "web/inbox.html", context)


def _kept_item(ask: AskOut) -> Item:
    return ask_item(WaitingAsk(ask.id, ask.agent, ask.header, ask.ref, ask.posted_at))


def _welcome(request: HttpRequest, user: Account, layout: Layout) -> dict[str, Any] | None:
    """Returns the steps to connect an agent, if the user has none or connected their first only minutes ago."""
    arrivals = [agent.created_at for agent in layout.fleet if agent.owner_id == user.pk]
    if layout.dormant and user.agents.filter(DORMANT).exists():
        return None
    if not arrivals or (connect.has_enrolment_key(request) and timezone.now() - min(arrivals) < WELCOME_LASTS):
        return connect.setup_context(request, user)
    return None
