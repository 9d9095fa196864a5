"""Records the outcome of a delivery attempt. Each function takes the locked row, with its lease released."""

from datetime import datetime, timedelta
from uuid import uuid4

from django.utils import timezone

from forge.providers.errors import ForgeError, RateLimitedError
from mirroring import outbox
from mirroring.models import AT_REST, Mirror, State

QUICK_RETRIES = [timedelta(seconds=seconds) for seconds in (1, 4, 16)]
SLOW_RETRIES = [timedelta(minutes=minutes) for minutes in (1, 5, 15, 60)]
"""The last one repeats."""
SECOND_LOOK_AFTER = timedelta(minutes=10)


def delivered(mirror: Mirror) -> None:
    mirror.failures = 0
    if mirror.posted_revision == mirror.revision:
        outbox.save(mirror, State.DONE, due_at=timezone.now() + SECOND_LOOK_AFTER if mirror.unsure_since else None)
    else:
        postponed(mirror, timezone.now())


def removed(mirror: Mirror) -> None:
    outbox.save(mirror, State.CANCELLED, due_at=timezone.now() + SECOND_LOOK_AFTER if mirror.unsure_since else None)


def postponed(mirror: Mirror, until: datetime, reason: str = "") -> None:
    """Schedules the next attempt without counting a failure."""
    if mirror.state == State.REFUSED:
        mirror.save()
    elif mirror.state in AT_REST:
        outbox.save(mirror, mirror.state, due_at=until)
    else:
        outbox.save(mirror, State.PENDING, due_at=until, error=reason)


def failed(mirror: Mirror, error: ForgeError) -> None:
    if isinstance(error, RateLimitedError):
        postponed(mirror, error.retry_at, str(error))
        return
    delays = QUICK_RETRIES + SLOW_RETRIES
    due_at = timezone.now() + delays[min(mirror.failures, len(delays) - 1)]
    mirror.failures += 1
    if mirror.failures > len(QUICK_RETRIES) and mirror.state in (State.PENDING, State.FAILED):
        outbox.save(mirror, State.FAILED, due_at=due_at, error=str(error))
    else:
        postponed(mirror, due_at, str(error))


def refused(mirror: Mirror, reason: str, *, attempted: int) -> None:
    """`attempted` is the revision that the worker set out with. A request made since gets an attempt of its own."""
    if mirror.state in AT_REST:
        outbox.save(mirror, mirror.state, due_at=None)  # This gives up only the second look.
    elif mirror.requested_revision > attempted:
        postponed(mirror, timezone.now())
    else:
        outbox.save(mirror, State.REFUSED, due_at=None, error=reason, stuck=mirror.state != State.REFUSED)


def gone(mirror: Mirror, reason: str) -> None:
    """Someone deleted the comment. Only a request made since it was last written posts another."""
    forget_comment(mirror)
    mirror.linear_id = uuid4()
    if mirror.requested_revision > mirror.posted_revision:
        postponed(mirror, timezone.now())
    else:
        outbox.refuse(mirror, f"{reason} Mirror it again to post another.")


def forget_comment(mirror: Mirror) -> None:
    mirror.comment_id, mirror.url, mirror.posted_message_ids = "", "", []


def overtaken(mirror: Mirror) -> None:
    """A worker wrote after losing its lease, so the forge may hold older text, or a comment too many."""
    mirror.unsure_since = timezone.now()
    mirror.first_sent_at = mirror.first_sent_at or mirror.unsure_since
    if mirror.state == State.DONE:
        mirror.due_at = mirror.unsure_since + SECOND_LOOK_AFTER
    elif mirror.state == State.CANCELLED:
        mirror.due_at = mirror.unsure_since
    mirror.save()
