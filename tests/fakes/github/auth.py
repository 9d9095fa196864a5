"""Checks a request's credentials."""

from __future__ import annotations

from typing import TYPE_CHECKING

import jwt

from tests.fakes.clock import now
from tests.fakes.github.accounts import Token, signing_key
from tests.fakes.github.errors import refusal
from tests.fakes.wire import Request

if TYPE_CHECKING:
    from tests.fakes.github.server import FakeGitHub

LONGEST_JWT_SECONDS = 600


def authenticate_token(github: FakeGitHub, request: Request) -> Token:
    if "Authorization" not in request.headers:
        raise refusal(401, "Requires authentication")
    scheme, _, value = request.headers["Authorization"].partition(" ")
    token = github.tokens.get(value) if scheme.lower() in ("bearer", "token") else None
    if token is None or (token.expires_at and now() >= token.expires_at):
        raise refusal(401, "Bad credentials")
    if token.installation and token.installation.suspended_at:
        raise refusal(403, "This installation has been suspended")
    return token


def authenticate_app(github: FakeGitHub, request: Request) -> None:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    unchecked = {"verify_exp": False, "verify_iat": False, "verify_iss": False}
    try:
        claims = jwt.decode(
            value if scheme.lower() == "bearer" else "", signing_key().public_key(), ["RS256"], unchecked
        )
    except jwt.InvalidTokenError as error:
        raise refusal(401, "A JSON web token could not be decoded") from error
    issued, expires, present = claims.get("iat"), claims.get("exp"), now().timestamp()
    if str(claims.get("iss")) not in (str(github.app.id), github.app.client_id):
        raise refusal(401, "'Issuer' claim ('iss') does not name this App")
    if not isinstance(issued, int) or issued > present:
        raise refusal(401, "'Issued at' claim ('iat') must be an Integer in the past")
    if not isinstance(expires, int) or expires <= present:
        raise refusal(401, "'Expiration time' claim ('exp') must be an Integer in the future")
    if expires > present + LONGEST_JWT_SECONDS:
        raise refusal(401, "'Expiration time' claim ('exp') is too far in the future")
