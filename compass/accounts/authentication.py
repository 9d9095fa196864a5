"""How a request proves who sent it: by a token, or by a signed-in browser's session."""

from typing import Any

from rest_framework import authentication
from rest_framework.request import Request

from compass.accounts import sessions, throttling, tokens
from compass.accounts.models import Account, Token
from compass.core.tenancy import tenant_scope


class TokenAuthentication(authentication.TokenAuthentication):
    """Takes an API token or an enrolment key. `request.auth` is its `Token`."""

    def authenticate(self, request: Request) -> tuple[Account, Token] | None:
        if "HTTP_AUTHORIZATION" not in request.META:
            return None
        key = tokens.key_from_header(request.META["HTTP_AUTHORIZATION"])
        with tenant_scope(tokens.tenant_of(key)):
            token = tokens.authenticate(key)
        return token.account, token


class SessionAuthentication(authentication.SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        if (tenant_id := sessions.tenant_of(request.session)) is None:
            return None
        with tenant_scope(tenant_id):
            return super().authenticate(request)

    def enforce_csrf(self, request: Request) -> None:
        request.body  # noqa: B018  Keeps the body, which the check would consume in search of a form field.
        super().enforce_csrf(request._request)  # type: ignore[arg-type]


def token_from_header(authorization: str) -> Token:
    """Counts the call against the rate limit and returns its token. It is for MCP and websockets, outside DRF."""
    key = tokens.key_from_header(authorization)
    tenant_id = tokens.tenant_of(key)
    throttling.count_call(key)
    with tenant_scope(tenant_id):
        return tokens.authenticate(key)


def claimed_tenant(request: Request) -> int:
    """The tenant that the request's token or session names. It proves nothing until the request is authenticated."""
    if "HTTP_AUTHORIZATION" not in request.META and (tenant_id := sessions.tenant_of(request.session)) is not None:
        return tenant_id
    return tokens.tenant_of(tokens.key_from_header(request.META.get("HTTP_AUTHORIZATION", "")))


def by_enrolment_key(request: Request) -> bool:
    return isinstance(request.auth, Token) and request.auth.kind == Token.Kind.ENROLMENT
