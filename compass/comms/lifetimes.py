"""The lifetimes of notices. Those of messages are in asks/lifetimes.py, which knows what still needs one."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from compass.comms.models import Notice
from compass.core.lifetimes import Lifetime, register

MOST_OF_EVENTS = 200
"""For each agent."""


@register
class NoticesOfMessages(Lifetime):
    """Those that an agent never came back for. The messages themselves stay."""

    model = Notice
    since = "created_at"
    among = Q(message__isnull=False)
    kept_for = timedelta(days=30)


@register
class NoticesOfEvents(Lifetime):
    """What they tell of may hold for long, and the agent can read it nowhere else."""

    model = Notice
    since = "created_at"
    among = Q(message=None)
    kept_for = timedelta(days=365)


@register
class SurplusNoticesOfEvents(NoticesOfEvents):
    kept_for = timedelta(0)

    def in_use(self, batch: QuerySet[Any], cutoff: datetime) -> Q:
        newer = Notice.objects.filter(self.among, agent=OuterRef("agent"), pk__gt=OuterRef("pk"))
        return ~Q(Exists(newer[MOST_OF_EVENTS - 1 :]))
