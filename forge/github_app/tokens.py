"""Keeps alive the token of a person who has signed in with GitHub.

A refresh token works once, and no transaction may stay open during a call to GitHub. So a request claims the row for
a while with a conditional update, and any other request, in any process, waits for its result.
"""

import time
from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from compass.core.encryption import decrypt, encrypt
from compass.core.errors import FailedPrecondition, Unavailable
from compass.core.tenancy import tenant_scope
from forge.models import ForgeIdentity, GitHubApp
from forge.providers.errors import ForgeError
from forge.providers.github import oauth
from forge.providers.http import DEADLINE_SECONDS

RENEW_EARLY = timedelta(minutes=5)
CLAIM_LASTS = timedelta(seconds=DEADLINE_SECONDS + 10)
LOOK_AGAIN_SECONDS = 0.1
ASK_AN_ADMIN = "An admin has to enter a new client secret in Settings, under Connections."
APP_CHANGED = "The GitHub connection changed while you were signing in. Sign in again."
ENDED = "Your sign-in with GitHub has expired or was revoked. Sign in again in Settings, under Forge accounts."

_NO_TOKENS = {"token": "", "refresh_token": "", "expires_at": None}


def client_of(app: GitHubApp) -> oauth.OAuthClient:
    try:
        return oauth.OAuthClient(app.api_url, app.client_id, decrypt(app.client_secret))
    except FailedPrecondition:
        raise FailedPrecondition(f"The App's secret was stored under another secret key. {ASK_AN_ADMIN}") from None


def columns(given: oauth.UserTokens) -> dict[str, Any]:
    return {
        "token": encrypt(given.access_token),
        "refresh_token": given.refresh_token and encrypt(given.refresh_token),
        "expires_at": None if given.expires_in is None else timezone.now() + timedelta(seconds=given.expires_in),
    }


def current(identity: ForgeIdentity) -> ForgeIdentity:
    """Returns the identity with a token that will outlast the request. Runs outside any transaction."""
    if not identity.token:
        raise FailedPrecondition(ENDED)
    is_due = identity.expires_at is not None and identity.expires_at - RENEW_EARLY < timezone.now()
    return renewed(identity) if is_due else identity


def renewed(old: ForgeIdentity) -> ForgeIdentity:
    """Returns the identity with a newer token than `old` has, whoever fetched it."""
    give_up_at = timezone.now() + CLAIM_LASTS
    while (now := timezone.now()) < give_up_at:
        with tenant_scope(old.tenant_id):
            claimed = _unchanged(old).exclude(renewing_until__gt=now).update(renewing_until=now + CLAIM_LASTS)
            stored = ForgeIdentity.objects.select_related("app").filter(pk=old.pk, api_url=old.api_url).first()
        if stored is None or not stored.token:
            raise FailedPrecondition(ENDED)
        if stored.token != old.token:
            return stored
        if claimed:
            _refresh(stored)
        else:
            connection.close()
            time.sleep(LOOK_AGAIN_SECONDS)
    raise Unavailable("Your sign-in with GitHub is being renewed, so nothing was done. Try again.")


def _refresh(identity: ForgeIdentity) -> None:
    """Stores the next tokens, or none if GitHub will give no more. It always gives up the claim."""
    outcome: dict[str, Any] = {}
    try:
        outcome = _next_tokens(identity)
    except oauth.WrongClientError as refusal:
        raise FailedPrecondition(f"{refusal} {ASK_AN_ADMIN}") from None
    except ForgeError as failure:
        raise Unavailable(f"Your sign-in could not be renewed, so nothing was done. {failure}") from None
    finally:
        with tenant_scope(identity.tenant_id):
            _unchanged(identity).update(renewing_until=None, **outcome)


def _next_tokens(identity: ForgeIdentity) -> dict[str, Any]:
    if identity.app is None or not identity.refresh_token:
        return _NO_TOKENS
    client = client_of(identity.app)
    try:
        return columns(client.refresh(decrypt(identity.refresh_token))) | {"checked_at": timezone.now()}
    except (oauth.SpentError, FailedPrecondition):  # The second, if it was stored under another secret key.
        return _NO_TOKENS


def _unchanged(identity: ForgeIdentity) -> QuerySet[ForgeIdentity]:
    """Leaves alone a row that the person has replaced meanwhile."""
    return ForgeIdentity.objects.filter(pk=identity.pk, token=identity.token)
