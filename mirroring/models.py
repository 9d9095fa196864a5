from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from compass.accounts.models import Account, Channel
from compass.comms.models import Message, Topic
from compass.core.models import TenantModel
from compass.core.schemas import Choice
from forge.models import Subscription
from forge.models.access import ServiceField


class Mode(Choice):
    OFF = "off"
    MANUAL = "manual"
    AUTO = "auto"

    def allows(self, needed: str) -> bool:
        return self in (Mode.AUTO, needed)


class State(Choice):
    PENDING = "pending"
    DONE = "done"
    FAILED = "failed"
    """Its quick retries have failed. It is still tried again, more slowly."""
    REFUSED = "refused"
    """It is not tried again until someone requests it again."""
    CANCELLED = "cancelled"
    """It was cancelled, and the forge has no comment of it. Until then, the other states describe the deletion."""


AT_REST = (State.DONE, State.CANCELLED)
"""The states in which the forge has what was wanted."""
ON_NO_ASK = Q(ask=None) & ~Q(state=State.CANCELLED.value)
"""The mirrors of topics and of sets of messages, and cancelled ones whose comment is not yet deleted."""


class MirrorSetting(TenantModel):
    """A subscription without one is `off`."""

    subscription = models.OneToOneField(
        Subscription, models.CASCADE, related_name="mirror_setting", verbose_name="repository or team"
    )
    mode = models.TextField(
        choices=Mode.choices(),
        default=Mode.OFF.value,
        help_text="manual lets people mirror to its issues. auto also lets agents, and mirrors asks.",
    )

    def __str__(self) -> str:
        return str(self.subscription)


class Mirror(TenantModel):
    """The copy of an ask, a topic or some messages as one comment on an issue. The row is also its outbox entry."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    """In the marker, so it must differ from those of other installations that share a repository."""
    source = models.TextField(db_collation="C")
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="+")
    ask = models.OneToOneField(Message, models.CASCADE, null=True, related_name="mirror")
    """Cancelling clears it, which frees the ask for another mirror."""
    topic = models.ForeignKey(Topic, models.CASCADE, null=True, related_name="+", db_index=False)
    ref = models.TextField(db_collation="C")
    service = ServiceField(guess_from="ref")
    subscription = models.ForeignKey(Subscription, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    # The latest request.
    actor = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    agent = models.ForeignKey(Account, models.PROTECT, null=True, related_name="+", db_index=False)
    """The asker or its successor, or else the actor if that is an agent."""
    needs = models.TextField(choices=Mode.choices())
    note = models.TextField(blank=True)
    message_ids = ArrayField(models.BigIntegerField())
    revision = models.PositiveIntegerField(default=0)
    requested_revision = models.PositiveIntegerField(default=0)
    """Later revisions came from an answer or a withdrawal, which do not bring back a deleted comment."""
    cancelled = models.BooleanField(default=False, db_default=False)
    """Never undone. Mirroring the same source again makes a new row, with a marker of its own."""

    # Delivery.
    state = models.TextField(choices=State.choices(), default=State.PENDING.value)
    error = models.TextField(blank=True)
    failures = models.PositiveIntegerField(default=0)
    stuck_since = models.DateTimeField(null=True)
    """Set while it needs a person: it has failed, or a worker was refused."""
    due_at = models.DateTimeField(null=True)
    """When a worker should next look. For a mirror that is done or cancelled, it then checks for a late comment."""
    lease = models.UUIDField(null=True)
    leased_until = models.DateTimeField(null=True)

    # What is on the forge.
    posted_revision = models.PositiveIntegerField(default=0)
    posted_message_ids = ArrayField(models.BigIntegerField(), default=list, db_default=[])
    """The messages that the comment shows."""
    comment_id = models.TextField(blank=True)
    url = models.TextField(blank=True)
    linear_id = models.UUIDField(default=uuid4)
    """The id that the comment gets on a forge that lets the client choose it, as Linear does."""
    first_sent_at = models.DateTimeField(null=True)
    """None only while it is certain that nothing was ever posted."""
    unsure_since = models.DateTimeField(null=True)
    """When the latest write was sent whose outcome nobody saw. It may still land."""

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "source", "ref"], condition=Q(cancelled=False), name="mirror_once"
            )
        ]
        indexes = [
            models.Index(fields=["tenant", "due_at"], condition=Q(due_at__isnull=False), name="mirror_due"),
            models.Index(fields=["agent"], condition=Q(state=State.FAILED.value), name="mirror_failed_by_agent"),
            models.Index(fields=["tenant", "stuck_since"], condition=Q(stuck_since__isnull=False), name="mirror_stuck"),
            models.Index(fields=["channel"], condition=ON_NO_ASK, name="mirror_on_no_ask"),
            models.Index(fields=["tenant", "created_at"], name="mirror_by_time"),
            models.Index(fields=["tenant", "ref"], name="mirror_by_ref"),
            models.Index(fields=["topic"], condition=Q(topic__isnull=False), name="mirror_by_topic"),
        ]

    def __str__(self) -> str:
        return f"{self.source} on {self.ref}"

    @property
    def source_ask_id(self) -> int | None:
        """The ask that it copies, also after it was cancelled."""
        return self.message_ids[0] if self.source.startswith("ask ") else None

    @property
    def marker(self) -> str:
        return f"<!-- compass-mirror:{self.pk} -->"
