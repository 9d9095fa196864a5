"""The lifetimes of calls. Those of pull requests and issues are in boards/lifetimes.py, which knows what names one."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from compass.core.lifetimes import Lifetime, register
from forge.models import AuditEntry, Intent


@register
class AuditEntries(Lifetime):
    model = AuditEntry
    since = "at"

    @property
    def kept_for(self) -> timedelta:
        return timedelta(days=settings.AUDIT_DAYS)


@register
class Intents(Lifetime):
    model = Intent
    since = "created_at"
    kept_for = timedelta(days=7)

    def in_use(self, batch: QuerySet[Any], cutoff: datetime) -> Q:
        """A late retry is under way, or has succeeded and may itself be repeated."""
        return Q(held_until__gt=timezone.now()) | Q(finished_at__gte=cutoff)
