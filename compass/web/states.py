"""The `state` that goes with a browser to GitHub or to the provider of single sign-on, and must come back with it.

The session holds what it stands for.
"""

import secrets
from datetime import timedelta
from typing import Any

from django.contrib.auth import SESSION_KEY
from django.http import HttpRequest
from django.utils import timezone

KEY = "states"
LIFE = timedelta(hours=1)
"""As long as GitHub allows for the manifest flow."""
MOST_KEPT = 10
"""Of one browser, whose tabs may each have begun a step."""

Details = dict[str, Any]


def issue(request: HttpRequest, step: str, details: Details, *, state: str = "") -> str:
    """`state` is one that the caller has made, or has taken for a step which can be tried again."""
    state = state or secrets.token_urlsafe(32)
    ends_at, user = (timezone.now() + LIFE).timestamp(), request.session.get(SESSION_KEY)
    entry = {"state": state, "step": step, "user": user, "ends_at": ends_at, "details": details}
    _store(request, [*request.session.get(KEY, []), entry][-MOST_KEPT:])
    return state


def peek(request: HttpRequest, step: str) -> Details | None:
    """Returns the details of the request's `state`, if it was given for that step to this browser and its user."""
    wanted, users = (request.GET.get("state"), step), (None, request.session.get(SESSION_KEY))
    for entry in request.session.get(KEY, []):
        if (entry["state"], entry["step"]) == wanted and entry["user"] in users:
            return dict(entry["details"]) if entry["ends_at"] > timezone.now().timestamp() else None
    return None


def take(request: HttpRequest, step: str) -> Details | None:
    """As `peek`, but only once."""
    if (details := peek(request, step)) is not None:
        _store(request, [entry for entry in request.session[KEY] if entry["state"] != request.GET["state"]])
    return details


def _store(request: HttpRequest, entries: list[dict[str, Any]]) -> None:
    request.session[KEY] = entries
    request.session.save()  # The middleware has already run when a deferred response gets here.
