"""The web application flow, by which a person lets the App act as them, and the renewal of its tokens."""

from __future__ import annotations

import base64
import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from tests.fakes.clock import now
from tests.fakes.github.accounts import Account, Token
from tests.fakes.github.errors import not_found
from tests.fakes.github.site.pages import form, no_such_page, page, posted, routes, send_to
from tests.fakes.wire import RefusalError, Reply, Request, json_reply, text_reply

if TYPE_CHECKING:
    from tests.fakes.github.server import FakeGitHub

CODE_LIFE = timedelta(minutes=10)
TOKEN_SECONDS = 28800
REFRESH_TOKEN_SECONDS = 15897600
ERRORS = {
    "access_denied": "The user has denied your application access.",
    "bad_refresh_token": "The refresh token passed is incorrect or expired.",
    "bad_verification_code": "The code passed is incorrect or expired.",
    "incorrect_client_credentials": "The client_id and/or client_secret passed are incorrect.",
    "redirect_uri_mismatch": "The redirect_uri MUST match the registered callback URL for this application.",
}


@dataclass
class Consent:
    """What a code or a refresh token stands for. Each works once."""

    account: Account
    expires_at: datetime
    redirect_uri: str = ""
    challenge: str = ""
    replaces: str = ""
    """The access token that ends when this is used."""


@routes.add("GET", "/login/oauth/authorize")
def offer_to_authorize(github: FakeGitHub, request: Request) -> Reply:
    asked, app = request.query, github.app
    if asked.get("client_id") != app.client_id or not github.visitor_sees_the_app():
        raise no_such_page()
    if not app.callback_urls or asked.get("redirect_uri", app.callback_urls[0]) not in app.callback_urls:
        return page("The redirect_uri is not associated with this application", "", 400)
    if "code_challenge" in asked and (asked.get("code_challenge_method"), len(asked["code_challenge"])) != ("S256", 43):
        return page("When utilizing PKCE, supply an S256 code_challenge of 43 characters", "", 400)
    buttons = '<button name="authorize" value="0">Cancel</button><button name="authorize" value="1">Authorize</button>'
    hidden = {"redirect_uri": app.callback_urls[0], **asked}
    return page(f"{app.slug} would like to act as {github.visitor}", form(request.path, hidden, buttons))


@routes.add("POST", "/login/oauth/authorize")
def authorize(github: FakeGitHub, request: Request) -> Reply:
    given = posted(request)
    back, state = given["redirect_uri"], given.get("state")
    if given["authorize"] != "1":
        return send_to(back, **_error("access_denied"), state=state)
    code = secrets.token_hex(10)
    consent = Consent(github.account(github.visitor), now() + CODE_LIFE, back, given.get("code_challenge", ""))
    github.app.sign_in_codes[code] = consent
    return send_to(back, code=code, state=state)


@routes.add("POST", "/login/oauth/access_token")
def give_tokens(github: FakeGitHub, request: Request) -> Reply:
    """A refusal has the status 200 too, and the body is JSON only on request."""
    given = request.query | posted(request)
    if given.get("client_id") != github.app.client_id:
        raise not_found()
    try:
        body = _new_tokens(github, _redeem(github, given).account)
    except RefusalError as refusal:
        body = refusal.reply.json
    if request.headers["Accept"] == "application/json":
        return json_reply(body)
    return text_reply(urlencode(body), content_type="application/x-www-form-urlencoded")


def _redeem(github: FakeGitHub, given: dict[str, str]) -> Consent:
    if given.get("client_secret") != github.app.client_secret:
        raise _refusal("incorrect_client_credentials")
    if given.get("grant_type") == "refresh_token":
        consent = github.app.refresh_tokens.pop(given.get("refresh_token"), None)
        if consent is None or consent.expires_at <= now():
            raise _refusal("bad_refresh_token")
        github.tokens.pop(consent.replaces, None)
        return consent
    consent = github.app.sign_in_codes.pop(given.get("code"), None)
    if consent is None or consent.expires_at <= now():
        raise _refusal("bad_verification_code")
    if given.get("redirect_uri", consent.redirect_uri) != consent.redirect_uri:
        raise _refusal("redirect_uri_mismatch")
    digest = hashlib.sha256(given.get("code_verifier", "").encode()).digest()
    if consent.challenge and consent.challenge != base64.urlsafe_b64encode(digest).decode().rstrip("="):
        raise _refusal("bad_verification_code")
    return consent


def _new_tokens(github: FakeGitHub, account: Account) -> dict[str, str | int]:
    token = Token(f"ghu_{secrets.token_hex(18)}", account, github.app.permissions, through_app_of=github)
    github.tokens[token.value] = token
    body = {"access_token": token.value, "scope": "", "token_type": "bearer"}
    if not github.app.expires_user_tokens:
        return body
    token.expires_at, refresh_token = now() + timedelta(seconds=TOKEN_SECONDS), f"ghr_{secrets.token_hex(38)}"
    ends_at = now() + timedelta(seconds=REFRESH_TOKEN_SECONDS)
    github.app.refresh_tokens[refresh_token] = Consent(account, ends_at, replaces=token.value)
    lives = {"expires_in": TOKEN_SECONDS, "refresh_token_expires_in": REFRESH_TOKEN_SECONDS}
    return body | lives | {"refresh_token": refresh_token}


def _error(name: str) -> dict[str, str]:
    return {"error": name, "error_description": ERRORS[name], "error_uri": "https://docs.github.com/apps"}


def _refusal(name: str) -> RefusalError:
    return RefusalError(json_reply(_error(name)))
