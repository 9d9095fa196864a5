"""Counts a long topic's old messages ahead of time. A counter that each post raised would make posters wait in line."""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Max, OuterRef, Subquery
from django.utils import timezone

from compass.comms.models import Message, Topic

MANY = 200
SETTLED_AFTER = timedelta(hours=1)
"""Ids are taken before the commit. By then, no message with a lower id is still to appear."""


def catch_up() -> None:
    uncounted = Message.objects.filter(topic=OuterRef("pk"), pk__gt=OuterRef("counted_until")).values("topic")
    behind = Topic.objects.filter(pk=Subquery(uncounted[MANY : MANY + 1]))
    for topic in behind.select_for_update(no_key=True, skip_locked=True):
        later = topic.messages.filter(pk__gt=topic.counted_until)
        if until := later.filter(posted_at__lt=timezone.now() - SETTLED_AFTER).aggregate(last=Max("pk"))["last"]:
            topic.counted, topic.counted_until = topic.counted + later.filter(pk__lte=until).count(), until
            topic.save(update_fields=["counted", "counted_until"])


def forget(topic_ids: Collection[int]) -> None:
    """Whoever deletes messages calls it afterwards, in the same transaction."""
    Topic.objects.filter(pk__in=topic_ids).update(counted=0, counted_until=0)
