"""Settings > Sign-in, and setting a password."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from compass.accounts import services
from compass.accounts.oidc import identities
from compass.accounts.sessions import signed_in
from compass.inbox import destinations
from compass.web.forms import success
from compass.web.request import SignedInRequest


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    if not identities.is_offered_to(request.user):
        return {}
    return {"provider": urlsplit(settings.OIDC_ISSUER).netloc, "identity": identities.of(request.user)}


@require_POST
@signed_in
def set_password(request: SignedInRequest) -> HttpResponse:
    services.set_password(request.user, request.POST.get("password", ""))
    old_key = request.session.session_key or ""
    update_session_auth_hash(request, request.user)
    request.session.save()  # With the password, or for a moment this browser would seem signed out too.
    destinations.follow_session(old_key, request.session.session_key or "")
    return success("Saved. Your other sessions have ended.")
