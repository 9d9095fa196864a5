"""What `MESSAGE_DAYS` ends: finished mirrors, then the messages and asks that nothing holds, then empty topics."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import BigIntegerField, Exists, Func, OuterRef, Q, QuerySet

from asks.models import OPEN, Ask
from compass.comms import topic_counts
from compass.comms.models import Message, Notice, Topic
from compass.comms.services import topic_lock
from compass.core import tenancy
from compass.core.lifetimes import Lifetime, register
from mirroring.models import AT_REST, Mirror
from mirroring.sources import MESSAGES_LOCK


class _Writing(Lifetime):
    batch_size = 200

    @property
    def kept_for(self) -> timedelta:
        return timedelta(days=settings.MESSAGE_DAYS)

    def lock(self) -> None:
        tenancy.lock(MESSAGES_LOCK)


@register
class Mirrors(_Writing):
    """The comment stays on the forge. The row is needed to edit it, for as long as anything that it shows is young."""

    model = Mirror
    since = "created_at"

    def in_use(self, batch: QuerySet[Any], cutoff: datetime) -> Q:
        unfinished = ~Q(state__in=AT_REST) | Q(due_at__isnull=False)
        shown = Func(
            OuterRef("message_ids"), template="(SELECT unnest(%(expressions)s))", output_field=BigIntegerField()
        )
        young = Message.objects.filter(pk__in=shown, posted_at__gte=cutoff)
        return Q(unfinished | Exists(young) | Exists(_unsettled_asks(cutoff).filter(pk=OuterRef("ask"))))


@register
class Messages(_Writing):
    """An answer goes only with its ask."""

    model = Message
    since = "posted_at"

    def in_use(self, batch: QuerySet[Any], cutoff: datetime) -> Q:
        its_ask = Ask.objects.filter(pk=OuterRef("pk"))
        return Q(
            _is_held("pk")
            | Exists(Ask.objects.filter(answer=OuterRef("pk")))
            | Exists(_unsettled_asks(cutoff).filter(pk=OuterRef("pk")))
            | Exists(its_ask.filter(_is_held("answer", channel="message__channel")))
        )

    def end(self, rows: QuerySet[Any]) -> None:
        asks = Ask.objects.filter(pk__in=rows)
        answers = list(asks.exclude(answer=None).values_list("answer", flat=True))
        topics = set(rows.values_list("topic", flat=True))
        rows.delete()
        Message.objects.filter(pk__in=answers).delete()
        topic_counts.forget(topics)
        empty = Topic.objects.filter(~Exists(Message.objects.filter(topic=OuterRef("pk"))), pk__in=topics)
        for channel_id, key in empty.values_list("channel", "key"):
            tenancy.lock(topic_lock(channel_id, key))
        empty.delete()  # Looks again, since a post may have come first.


def _unsettled_asks(cutoff: datetime) -> QuerySet[Ask]:
    return Ask.objects.filter(OPEN | Q(answered_at__gte=cutoff))


def _is_held(message: str, *, channel: str = "channel") -> Q:
    """The condition that a mirror shows the message, or that an agent has yet to be told of it."""
    mirrors = Mirror.objects.filter(channel=OuterRef(channel), message_ids__contains=[OuterRef(message)])
    return Q(Exists(mirrors) | Exists(Notice.objects.filter(message=OuterRef(message))))
