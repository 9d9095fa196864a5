"""The lifetimes of notices. Those of messages are in asks/lifetimes.py, which knows what still needs one."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from compass.comms.models import Notice, NoticeKind
from compass.core.lifetimes import Lifetime, register

MOST_OF_EVENTS = 200
"""For each agent and kind, so that news of pull requests does not push out a hand-over."""


@register
class NoticesOfMessages(Lifetime):
    """Those that an agent never came back for. The messages themselves stay."""

    model = Notice
    since = "created_at"
    among = Q(message__isnull=False)
    kept_for = timedelta(days=30)

    def in_use(self, batch: QuerySet[Any], cutoff: datetime) -> Q:
        """An ask's notice goes when the ask is settled. An answer's passes to whoever takes the work over."""
        answer = Q(kind=NoticeKind.ANSWER, created_at__gte=timezone.now() - NoticesOfEvents.kept_for)
        return Q(kind=NoticeKind.ASK) | answer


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
        newer = Notice.objects.filter(self.among, agent=OuterRef("agent"), kind=OuterRef("kind"), pk__gt=OuterRef("pk"))
        return ~Q(Exists(newer[MOST_OF_EVENTS - 1 :]))
