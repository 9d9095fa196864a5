"""Settings > My tokens, and its actions."""

from typing import Any

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from compass.accounts import tokens
from compass.accounts.models import Token
from compass.accounts.sessions import signed_in
from compass.core.errors import NotFound
from compass.web.forms import shown_once, success
from compass.web.request import SignedInRequest


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    own = tokens.usable().filter(account=request.user).exclude(kind__in=Token.LINKS)
    return {"tokens": own.order_by("-created_at")}


@require_POST
@signed_in
def create_token(request: SignedInRequest) -> HttpResponse:
    if "enrolment" in request.POST:
        return shown_once("Your enrolment key", tokens.issue(request.user, Token.Kind.ENROLMENT))
    return shown_once("Your API token", tokens.issue(request.user))


@require_POST
@signed_in
def revoke_token(request: SignedInRequest, token_id: int) -> HttpResponse:
    token = request.user.tokens.filter(pk=token_id)
    if not token.exists():
        raise NotFound("You have no such token.")
    tokens.revoke(token)
    return success()
