"""From nothing to a connected agent: the line to copy, and how far it has come."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from compass.accounts import tokens
from compass.accounts.models import Account, Token
from compass.agent import harnesses
from compass.core.encryption import decrypt, encrypt
from compass.web import pages
from compass.web.frame import Frame

_KEY = "enrolment_key"


@pages.page
def page(request: HttpRequest, user: Account) -> HttpResponse:
    return pages.show(request, "connect", {"frame": Frame.of(user), "setup": setup(request, user)})


def has_begun(request: HttpRequest) -> bool:
    return _KEY in request.session


def setup(request: HttpRequest, user: Account) -> dict[str, Any]:
    """The session keeps the key, because the page draws itself again at every event."""
    key = decrypt(request.session[_KEY]) if has_begun(request) else ""
    if (token := tokens.usable().filter(digest=tokens.digest(key)).first()) is None:
        key = tokens.issue(user, Token.Kind.ENROLMENT)
        request.session[_KEY] = encrypt(key)
        token = Token.objects.get(digest=tokens.digest(key))
    since = user.agents.filter(retired_at=None, created_at__gte=token.first_used_at or token.created_at)
    return {
        "key": key,
        "url": settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/"),
        "harnesses": [(name, harnesses.get(name).title) for name in harnesses.NAMES],
        "key_used": token.first_used_at is not None,
        "newcomer": since.order_by("-created_at").first(),
    }
