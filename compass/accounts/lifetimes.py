from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet

from compass.accounts import idempotency
from compass.accounts.models import IdempotencyRecord, Token
from compass.core.lifetimes import Lifetime, register


@register
class IdempotencyRecords(Lifetime):
    model = IdempotencyRecord
    since = "created_at"
    kept_for = idempotency.KEPT_FOR


@register
class RevokedTokens(Lifetime):
    model = Token
    since = "revoked_at"
    kept_for = timedelta(days=90)

    def in_use(self, batch: QuerySet[Any], cutoff: datetime) -> Q:
        """A retired agent learns from its token that it is retired, and is not to enrol again.

        Of a user who never signed in, only the tokens show whether they were invited and whether they have joined.
        """
        retired_agent = Q(account__owner__isnull=False, account__retired_at__isnull=False)
        return retired_agent | Q(account__owner=None, account__last_login=None) & ~Q(kind=Token.Kind.SIGN_IN)


@register
class ExpiredTokens(RevokedTokens):
    since = "expires_at"
