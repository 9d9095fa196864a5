"""API tokens, enrolment keys, sign-in links and invitations. A key is shown once; only its digest is stored.

A key reads `cmp_<tenant>_<secret>`. Naming the tenant lets tokens live under the policy like any other row.
"""

import hashlib
import re
import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.urls import reverse
from django.utils import timezone

from compass.accounts import status
from compass.accounts.models import ACCOUNT_COLUMNS, Account, Token, account_from
from compass.core import prepared
from compass.core.errors import FailedPrecondition, Unauthenticated
from compass.core.tenancy import current_tenant

SIGN_IN_LINK_LIFE = timedelta(hours=24)
INVITATION_LIFE = timedelta(days=7)

revoked = Signal()
"""Sent by `revoke`, inside its transaction."""

_LIFE = {Token.Kind.SIGN_IN: SIGN_IN_LINK_LIFE, Token.Kind.INVITATION: INVITATION_LIFE}
_KEY = re.compile(r"cmp_([0-9]{1,9})_[0-9a-f]{48}")
_UNKNOWN = "This token is not known, or has been revoked."


def issue(account: Account, kind: Token.Kind = Token.Kind.API, *, invited_by: Account | None = None) -> str:
    if account.retired_at:
        state = "retired. Bring it back" if account.is_agent else "deactivated. Reactivate them"
        raise FailedPrecondition(f"@{account} is {state} first.")
    if account.is_agent and kind != Token.Kind.API:
        raise FailedPrecondition(f"@{account} is an agent. Only a user can sign in or enrol agents.")
    key = f"cmp_{current_tenant()}_{secrets.token_hex(24)}"
    expires_at = timezone.now() + _LIFE[kind] if kind in _LIFE else None
    Token.objects.create(
        account=account, kind=kind, digest=digest(key), last_four=key[-4:], expires_at=expires_at, invited_by=invited_by
    )
    return key


def sign_in_link(user: Account) -> str:
    return link_to(issue(user, Token.Kind.SIGN_IN))


def link_to(key: str) -> str:
    return settings.BASE_URL + reverse("web:sign_in_link", args=[key])


def revoke(tokens: QuerySet[Token]) -> int:
    count = tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
    revoked.send(Token)
    return count


def usable(now: prepared.Parameter | None = None) -> QuerySet[Token]:
    return Token.objects.filter(Q(expires_at=None) | Q(expires_at__gt=now or timezone.now()), revoked_at=None)


def key_from_header(authorization: str) -> str:
    match authorization.split():
        case [scheme, key] if scheme.lower() in ("token", "bearer"):
            return key
    raise Unauthenticated("Send a token, as the header `Authorization: Bearer KEY`.")


def tenant_of(key: str) -> int:
    """Returns the tenant that the key names, to look it up in. The key may still be invalid."""
    if match := _KEY.fullmatch(key):
        return int(match[1])
    raise Unauthenticated(_UNKNOWN)


def authenticate(key: str) -> Token:
    """The API token or enrolment key, with its account."""
    for token_id, kind, first_used_at, *account in _bearer(digest=digest(key), now=timezone.now()):
        token = Token.from_db("default", ["id", "account_id", "kind"], [token_id, account[0], kind])
        token.account = account_from(account)
        if kind == Token.Kind.ENROLMENT and first_used_at is None:
            Token.objects.filter(pk=token_id).update(first_used_at=timezone.now())
            status.announce_settings(token.account_id)
        return token
    own = Token.objects.filter(digest=digest(key), account__owner__isnull=False, account__retired_at__isnull=False)
    handle = own.values_list("account__handle", flat=True).first()
    raise retired(handle) if handle else Unauthenticated(_UNKNOWN)


def retired(handle: str) -> Unauthenticated:
    return Unauthenticated(f"The agent @{handle} is retired, so its token is revoked.")


@prepared.Query
def _bearer() -> QuerySet[Token, Any]:
    found = usable(prepared.Parameter("now")).filter(digest=prepared.Parameter("digest"), account__retired_at=None)
    account = (f"account__{column}" for column in ACCOUNT_COLUMNS)
    return found.exclude(kind__in=Token.LINKS).values_list("pk", "kind", "first_used_at", *account)


def spend_sign_in_link(key: str) -> Account:
    link = usable().filter(digest=digest(key), kind=Token.Kind.SIGN_IN)
    if not revoke(link):
        raise Unauthenticated("This link has been used or has expired.")
    return Account.objects.get(tokens__digest=digest(key))


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
