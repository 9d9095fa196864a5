"""The lifetimes of the tables that Django and its packages bring."""

from datetime import timedelta

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session

from compass.core.lifetimes import Lifetime, register


@register
class Sessions(Lifetime):
    model = Session
    since = "expire_date"
    kept_for = timedelta(0)
    per_tenant = False


@register
class FailedSignIns(Lifetime):
    model = AccessAttempt
    since = "attempt_time"
    kept_for = settings.AXES_COOLOFF_TIME
    per_tenant = False


@register
class AdminHistory(Lifetime):
    model = LogEntry
    since = "action_time"

    @property
    def kept_for(self) -> timedelta:
        return timedelta(days=max(365, settings.AUDIT_DAYS))
