"""Settings > Notifications, and its actions."""

from typing import Any

from django.http import HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from compass.accounts.sessions import signed_in
from compass.core.celery import enqueue
from compass.core.errors import NotFound
from compass.inbox import destinations, tasks, web_push
from compass.inbox.schemas import Kind, NewDestination, Preferences, PushSubscription
from compass.web.forms import filled_in, success
from compass.web.request import SignedInRequest
from compass.web.time_zones import zone_of

# A user agent also names the browsers and systems that come after it here.
_BROWSERS = {
    "Edg": "Edge",
    "OPR": "Opera",
    "Samsung": "Samsung Internet",
    "Firefox": "Firefox",
    "Chrome": "Chrome",
    "Safari": "Safari",
}
_SYSTEMS = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android",
    "Mac": "Mac",
    "Windows": "Windows",
    "X11": "Linux",
}


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    listed, now = list(request.user.destinations.order_by("pk")), timezone.now()
    return {
        "destinations": listed,
        "this_browser": next((each for each in listed if each.session_key == request.session.session_key), None),
        "in_quiet_hours": [each for each in listed if each.has_quiet_hours_at(now)],
        "push_key": web_push.public_key(),
        "kinds": Kind.choices(),
        "time_zone": zone_of(request).key,
    }


@require_POST
@signed_in
def add_destination(request: SignedInRequest) -> HttpResponse:
    destinations.add_address(request.user, NewDestination.parse(filled_in(request.POST, "url")))
    return success()


@require_POST
@signed_in
def add_browser(request: SignedInRequest) -> HttpResponse:
    new = PushSubscription.parse(filled_in(request.POST, "endpoint", "p256dh", "auth"))
    name = _browser_name(request.headers.get("User-Agent", ""))
    destinations.add_browser(request.user, new, session_key=request.session.session_key or "", name=name)
    return success()


@require_safe
@never_cache
@signed_in
def renewal(request: SignedInRequest) -> HttpResponse:
    """What the service worker needs to replace a subscription. A browser that was removed must not come back."""
    if not destinations.browser_of(request.user, request.session.session_key or "").exists():
        raise NotFound("Notifications are off in this browser.")
    return JsonResponse({"server_key": web_push.public_key(), "csrf_token": get_token(request)})


@require_POST
@signed_in
def change_destination(request: SignedInRequest, destination_id: int) -> HttpResponse:
    destination = destinations.access(request.user, destination_id)
    if "remove" in request.POST:
        destinations.remove(destination)
    else:
        enqueue(tasks.send_test, destination.tenant_id, destination.pk)
    return success()


@require_POST
@signed_in
def set_preferences(request: SignedInRequest, destination_id: int) -> HttpResponse:
    destination = destinations.access(request.user, destination_id)
    hours = filled_in(request.POST, "quiet_hours_start", "quiet_hours_end", "time_zone")
    new = Preferences.parse({"kinds": request.POST.getlist("kinds"), "time_zone": zone_of(request).key, **hours})
    destinations.set_preferences(destination, new)
    return success("Saved.")


def _browser_name(user_agent: str) -> str:
    browser = next((name for mark, name in _BROWSERS.items() if mark in user_agent), "A browser")
    return next((f"{browser} on {name}" for mark, name in _SYSTEMS.items() if mark in user_agent), browser)
