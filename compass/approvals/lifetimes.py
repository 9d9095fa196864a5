from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import F, Q, QuerySet

from compass.approvals.models import UNERASED, Approval
from compass.approvals.schemas import ApprovalState
from compass.core.lifetimes import Lifetime, register


@register
class ApprovalContents(Lifetime):
    """A prompt whose hook never came back counts as settled when it was last heard of."""

    model = Approval
    since = "asked_at"
    among = UNERASED
    kept_for = timedelta(days=1)

    def in_use(self, batch: QuerySet[Any], cutoff: datetime) -> Q:
        return Q(settled_at__gte=cutoff) | Q(settled_at=None, heard_at__gte=cutoff)

    def end(self, rows: QuerySet[Any]) -> None:
        rows.filter(settled_at=None).update(state=ApprovalState.CLOSED, settled_at=F("heard_at"))
        rows.update(content="", outcome="", heard_at=None)


@register
class Approvals(Lifetime):
    model = Approval
    since = "settled_at"
    among = ~UNERASED

    @property
    def kept_for(self) -> timedelta:
        return timedelta(days=settings.AUDIT_DAYS)
