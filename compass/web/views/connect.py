"""The page that connects an agent: the command to copy, and which of its steps are done."""

from datetime import timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from compass.accounts import tokens
from compass.accounts.models import Account, Token
from compass.accounts.sessions import signed_in
from compass.agent import harnesses, sharing
from compass.core.encryption import decrypt, encrypt
from compass.core.middleware import leave_uncompressed
from compass.web.layout import Layout
from compass.web.request import SignedInRequest, own_origin

WELCOME_LASTS = timedelta(minutes=10)
_SESSION_KEY = "enrolment_key"


@require_safe
@never_cache
@signed_in
def connect(request: SignedInRequest) -> HttpResponse:
    context = {"layout": Layout.for_user(request.user), "setup": setup_context(request, request.user)}
    return render(request, "web/connect.html", context)


def welcome_context(request: SignedInRequest, layout: Layout) -> dict[str, Any]:
    """For an empty inbox: the steps for a user who has no agent, or else their first if it has only just connected."""
    if (first := request.user.agents.order_by("pk").first()) is None:
        return {"setup": setup_context(request, request.user)}
    is_new = first.last_seen_at and not first.retired_at and layout.now - first.created_at < WELCOME_LASTS
    return {"newcomer": first if is_new else None}


def setup_context(request: HttpRequest, user: Account) -> dict[str, Any]:
    """Returns the context of partials/setup.html, and issues an enrolment key if the session has no usable one.

    The session keeps the key because the page is fetched again at every event, and must keep showing the same command.
    """
    leave_uncompressed(request)
    key = decrypt(request.session[_SESSION_KEY]) if _SESSION_KEY in request.session else ""
    if (token := tokens.usable().filter(digest=tokens.digest(key)).first()) is None:
        key = tokens.issue(user, Token.Kind.ENROLMENT)
        request.session[_SESSION_KEY] = encrypt(key)
        token = Token.objects.get(digest=tokens.digest(key))
    since = user.agents.filter(retired_at=None, created_at__gte=token.first_used_at or token.created_at)
    return {
        "key": key,
        "url": own_origin(request),
        "harnesses": [(name, harnesses.get(name).title) for name in harnesses.NAMES],
        "shares": sharing.CHOICES.items(),
        "key_used": token.first_used_at is not None,
        "newcomer": since.exclude(last_seen_at=None).order_by("-created_at").first(),
    }
