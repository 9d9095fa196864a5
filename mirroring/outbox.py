"""Stores a change to a mirror, arranges its next delivery and tells whoever is watching."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from compass.accounts.status import announce_refresh
from compass.comms import selectors as messages
from compass.comms.services import announce_change
from compass.core import events
from compass.core.celery import app, enqueue
from compass.core.tenancy import current_tenant
from mirroring.models import Mirror, State

DELIVER = "mirroring.tasks.deliver"
"""The task is sent by name, because its module imports this one."""

_LONGEST_COUNTDOWN = timedelta(seconds=20)  # A worker keeps a delayed task in memory. Later ones are the sweep's.


def topic(mirror_id: UUID) -> str:
    return f"mirror {mirror_id}"


def locked() -> QuerySet[Mirror]:
    return Mirror.objects.select_for_update(of=["self"])


def due() -> QuerySet[Mirror]:
    now = timezone.now()
    return Mirror.objects.filter(Q(leased_until=None) | Q(leased_until__lte=now), due_at__lte=now)


def save(mirror: Mirror, state: str, *, due_at: datetime | None, error: str = "", stuck: bool = False) -> None:
    """The caller holds the row's lock. A mirror that has failed, or is `stuck` otherwise, is put before a person."""
    mirror.state, mirror.due_at, mirror.error = state, due_at, error
    mirror.stuck_since = (mirror.stuck_since or timezone.now()) if stuck or state == State.FAILED else None
    mirror.save()
    if due_at is not None and (delay := due_at - timezone.now()) <= _LONGEST_COUNTDOWN:
        enqueue(app.tasks[DELIVER], current_tenant(), str(mirror.pk), delay=max(delay.total_seconds(), 0))
    events.wake(topic(mirror.pk))
    announce_change(messages.messages().get(pk=mirror.source_ask_id or mirror.message_ids[-1]))
    if agent := mirror.agent:
        announce_refresh(agent)


def revise(mirror: Mirror) -> None:
    """Schedules the posting of new text. A mirror that is already waiting, as for a rate limit, keeps its time."""
    waiting = mirror.state == State.PENDING and mirror.due_at is not None
    mirror.revision, mirror.failures = mirror.revision + 1, 0
    save(
        mirror,
        State.PENDING,
        due_at=mirror.due_at if waiting else timezone.now(),
        error=mirror.error if waiting else "",
    )


def refuse(mirror: Mirror, reason: str) -> None:
    save(mirror, State.REFUSED, due_at=None, error=reason)
