"""Delivers a mirror: one attempt to make the forge hold exactly one comment with its latest text.

Each write is recorded as unsure before it is sent, until its outcome is known. A crash therefore counts as a lost
reply. After either, the next attempt searches for the comment before it posts, and a "second look" ten minutes after
delivery deletes any duplicate that appeared late.

For a cancelled mirror, an attempt deletes the comment instead. It takes the same lease, so it follows any write that
was under way, and the same second look finds a post that lands late.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from django.conf import settings
from django.utils import timezone

from compass.comms import selectors as messages
from compass.core.errors import CompassError, FailedPrecondition
from compass.refs import Ref
from forge.providers import registry
from forge.providers.base import Comments
from forge.providers.errors import CommentGoneError, ForgeError, PermanentError, UncertainError
from forge.providers.types import Comment, PostKey
from mirroring import body, outbox, outcomes, permission
from mirroring.lease import Lease, LeaseLostError
from mirroring.models import Mirror, State

LATE_POST = timedelta(minutes=2)
"""How long a forge is given to show a post whose reply was lost."""
CLOCK_DRIFT = timedelta(minutes=1)

Outcome = Callable[[Mirror], None]


def deliver(lease: Lease) -> None:
    if (mirror := lease.take()) is None:
        return
    attempt = _Removal(lease, mirror) if mirror.cancelled else _Attempt(lease, mirror)
    try:
        with lease.renewed():
            outcome = attempt.run()
        with lease.checked() as mirror:
            attempt.record_progress(mirror)
            mirror.lease = mirror.leased_until = None
            if mirror.cancelled and not attempt.claimed.cancelled:
                outcomes.postponed(mirror, timezone.now())  # Whatever became of the write, the deletion is next.
            else:
                outcome(mirror)
    except LeaseLostError:
        if attempt.sent_at is not None:
            with lease.transaction():
                for mirror in outbox.locked().filter(pk=lease.mirror_id):
                    outcomes.overtaken(mirror)


class _Attempt:
    def __init__(self, lease: Lease, mirror: Mirror) -> None:
        self.lease = lease
        self.claimed = mirror
        self.key = PostKey(mirror.linear_id, mirror.marker)
        self.comment = Comment(mirror.comment_id, mirror.url) if mirror.comment_id else None
        self.sent_at: datetime | None = None
        self.unsure = False
        self.unsure_before: datetime | None = None
        self.posted: tuple[int, list[int]] | None = None

    def run(self) -> Outcome:
        try:
            return self._bring_up_to_date()
        except CommentGoneError as error:
            return partial(outcomes.gone, reason=str(error))
        except (PermanentError, CompassError) as error:
            return partial(outcomes.refused, reason=str(error), attempted=self.claimed.revision)
        except ForgeError as error:
            return partial(outcomes.failed, error=error)

    def record_progress(self, mirror: Mirror) -> None:
        if self.comment is not None:
            mirror.comment_id, mirror.url = self.comment
        if self.posted is not None:
            mirror.posted_revision, mirror.posted_message_ids = self.posted
        if self.sent_at is not None and not self.unsure and mirror.unsure_since == self.sent_at:
            mirror.unsure_since = self.unsure_before
            if self.comment is None and self.unsure_before is None and self.claimed.first_sent_at is None:
                mirror.first_sent_at = None

    def _bring_up_to_date(self) -> Outcome:
        mirror, began = self.claimed, timezone.now()
        may_still_land = mirror.unsure_since and mirror.unsure_since + LATE_POST
        may_duplicate = not registry.forges()[mirror.service].accepts_client_ids
        if may_duplicate and self.comment is None and may_still_land and began < may_still_land:
            return partial(outcomes.postponed, until=may_still_land, reason=mirror.error)
        target = self._locate()
        second_look = mirror.state == State.DONE
        found: list[Comment] = []
        if may_duplicate and mirror.first_sent_at and (second_look or self.comment is None):
            found = target.find(self.key, mirror.first_sent_at - CLOCK_DRIFT)
        self.comment = found[0] if found else self.comment
        self._write(target)
        for copy in found[1:]:
            target.delete(copy.id)
        if second_look and self.unsure_before and self.unsure_before + outcomes.SECOND_LOOK_AFTER <= began:
            self.unsure_before = None
        return outcomes.delivered

    def _locate(self) -> Comments:
        tracker = registry.tracker(self.lease.tenant_id, self.claimed.service)
        return tracker.locate_comments(Ref.from_stored(self.claimed.ref))

    def _write(self, target: Comments) -> None:
        (text, message_ids), revision = self._commit_to_writing(target.ref)
        try:
            if self.comment is not None:
                self.comment = target.edit(self.comment.id, text)
            else:
                self.comment = target.post(self.key, text)
        except UncertainError:
            self.unsure = True
            raise
        self.posted = revision, message_ids

    def _commit_to_writing(self, ref: Ref) -> tuple[body.Body, int]:
        """Checks the lease and the permission, and gives the body with its revision."""
        with self.lease.checked() as mirror:
            if mirror.cancelled or mirror.state == State.REFUSED:
                raise FailedPrecondition(mirror.error)
            mirror.subscription_id = permission.require_still(mirror, ref)
            text, now = _body(mirror), timezone.now()
            self.unsure_before, mirror.unsure_since = mirror.unsure_since, now
            mirror.first_sent_at = mirror.first_sent_at or now
            mirror.save()
        self.sent_at = now
        return text, mirror.revision


class _Removal(_Attempt):
    """Deletes a cancelled mirror's comments. It checks no mode or grant, since it publishes nothing."""

    deleted = False
    late_writes_ruled_out = False

    def record_progress(self, mirror: Mirror) -> None:
        if self.comment is None:
            outcomes.forget_comment(mirror)
        else:  # One that could not be deleted. If it landed late, the mirror is no longer at rest.
            mirror.comment_id, mirror.url = self.comment
            mirror.state = State.PENDING if mirror.state == State.CANCELLED else mirror.state
        if self.late_writes_ruled_out and mirror.unsure_since == self.claimed.unsure_since:
            mirror.unsure_since = None

    def _bring_up_to_date(self) -> Outcome:
        mirror, began = self.claimed, timezone.now()
        if mirror.first_sent_at is None:  # The forge turned away the post that was under way.
            return outcomes.removed
        target = self._locate()
        if self.comment is not None:
            self._delete(target, self.comment)
        # Even a known comment is searched for: it may have a duplicate, or a new id since its issue was transferred.
        for comment in target.find(self.key, mirror.first_sent_at - CLOCK_DRIFT):
            self._delete(target, comment)
        if unsure_since := mirror.unsure_since:
            if not self.deleted and began < unsure_since + LATE_POST:
                return partial(outcomes.postponed, until=unsure_since + LATE_POST)
            self.late_writes_ruled_out = unsure_since + outcomes.SECOND_LOOK_AFTER <= began
        return outcomes.removed

    def _delete(self, target: Comments, comment: Comment) -> None:
        self.comment = comment
        target.delete(comment.id)
        self.comment, self.deleted = None, True


def _body(mirror: Mirror) -> body.Body:
    actor, everything = mirror.actor, messages.messages()
    frame = body.Frame(
        service=mirror.service,
        actor=actor.handle,
        owner=actor.owner.handle if actor.owner else None,
        marker=mirror.marker,
        note=mirror.note,
        public_url=settings.PUBLIC_URL or "",
        earlier=everything.filter(topic=mirror.topic_id, pk__lt=mirror.message_ids[0]).count()
        if mirror.topic_id
        else 0,
    )
    mirrored = everything.filter(pk__in=mirror.message_ids).order_by("pk")
    return body.render(frame, [messages.describe_message(message) for message in mirrored])
