"""Authenticates a new socket, and checks whether the tokens and sessions of open sockets are still valid."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.http import HttpRequest, parse_cookie
from django.utils import timezone

from compass.accounts import sessions, throttling, tokens
from compass.accounts.authentication import token_from_header
from compass.accounts.models import Account, Token
from compass.core import origins, prepared
from compass.core.errors import PermissionDenied, Unauthenticated
from compass.core.tenancy import tenant_scope


@dataclass(frozen=True)
class Viewer:
    """The account on a socket, and the token or the session that it connected with."""

    tenant_id: int
    account_id: int
    token_id: int | None = None
    session_key: str | None = None
    session_auth_hash: str | None = None
    """Django derives it from the password, and ends a session once the user's hash is another."""


def authenticate(headers: Mapping[str, str]) -> Viewer:
    origins.check_host(headers)
    cookie = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    if cookie and "authorization" not in headers:
        origins.check_origin(headers)
        return _by_session(cookie)
    token = token_from_header(headers.get("authorization", ""))
    if token.kind != Token.Kind.API:
        raise PermissionDenied("An enrolment key can only create agents.")
    return Viewer(token.account.tenant_id, token.account_id, token_id=token.pk)


def still_valid(viewers: Collection[Viewer]) -> set[Viewer]:
    """Returns the viewers whose token or session would still be accepted by HTTP."""
    programs, people = [each for each in viewers if each.token_id], [each for each in viewers if each.session_key]
    return _with_usable_tokens(programs) | _with_valid_sessions(people)


def _with_usable_tokens(programs: list[Viewer]) -> set[Viewer]:
    if not programs:
        return set()
    token_ids = list({each.token_id for each in programs})
    usable = {token_id for (token_id,) in _usable_tokens(tokens=token_ids, now=timezone.now())}
    return {each for each in programs if each.token_id in usable}


@prepared.Query
def _usable_tokens() -> QuerySet[Token, Any]:
    return tokens.usable(prepared.Parameter("now")).filter(pk__in=prepared.IdList("tokens")).values_list("pk")


def _with_valid_sessions(people: list[Viewer]) -> set[Viewer]:
    if not people:
        return set()
    unexpired = Session.objects.filter(pk__in=[each.session_key for each in people], expire_date__gt=timezone.now())
    unretired = Account.objects.filter(pk__in=[each.account_id for each in people], retired_at=None)
    keys = set(unexpired.values_list("pk", flat=True))
    hashes = {user.pk: user.get_session_auth_hash() for user in unretired.only("password")}
    return {
        each for each in people if each.session_key in keys and each.session_auth_hash == hashes.get(each.account_id)
    }


def _by_session(session_key: str) -> Viewer:
    throttling.count_call(session_key)
    request = HttpRequest()
    request.session = sessions.SessionStore(session_key)
    if (tenant_id := sessions.tenant_of(request.session)) is not None:
        with tenant_scope(tenant_id):
            if isinstance(user := auth.get_user(request), Account):
                auth_hash = user.get_session_auth_hash()
                return Viewer(tenant_id, user.pk, session_key=session_key, session_auth_hash=auth_hash)
    raise Unauthenticated("Your session has ended. Sign in again.")
