from datetime import timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from compass.accounts.models import Account
from compass.web import connect, messages, pages
from compass.web.frame import Frame

SHOWN = 50
WELCOME_LASTS = timedelta(minutes=10)


@pages.page
def page(request: HttpRequest, user: Account) -> HttpResponse:
    frame = Frame.of(user)
    items = frame.inbox if "all" in request.GET else frame.inbox[:SHOWN]
    asks = messages.asks_by_id(user, frame, [item.ask_id for item in items if item.ask_id])
    context = {
        "frame": frame,
        "items": [(item, asks.get(item.ask_id or 0)) for item in items],
        "hidden": len(frame.inbox) - len(items),
        "setup": None if items else _welcome(request, user, frame),
    }
    return pages.show(request, "inbox", context)


def _welcome(request: HttpRequest, user: Account, frame: Frame) -> dict[str, Any] | None:
    """Until the first agent has been here a little while."""
    arrivals = [member.created_at for member in frame.fleet if member.owner_id == user.pk]
    if not arrivals or (connect.has_begun(request) and timezone.now() - min(arrivals) < WELCOME_LASTS):
        return connect.setup(request, user)
    return None
