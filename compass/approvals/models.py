from datetime import datetime, timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

from compass.accounts.models import Account
from compass.approvals.schemas import ApprovalKind, ApprovalState, Dialog
from compass.core.models import TenantModel

SILENT_AFTER = timedelta(seconds=45)
"""A waiting hook calls every 25 seconds. One that has been silent for this long was killed, or is cut off."""

UNERASED = ~Q(content="")


class Approval(TenantModel):
    """One prompt of a harness. What it asks never changes. It has no admin page, since only `owner` may read it."""

    agent = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    owner = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    """The agent's owner when it asked, and so who decided. A later owner does not inherit it."""
    key_digest = models.TextField()
    tool = models.TextField()
    kind = models.TextField(choices=ApprovalKind.choices())
    dialog = models.TextField(choices=Dialog.choices())
    state = models.TextField(choices=ApprovalState.choices(), default=ApprovalState.OPEN.value)
    content = models.TextField(blank=True)
    """`Content` as JSON. Encrypted, so that no backup or database log shows it."""
    outcome = models.TextField(blank=True)
    """The `Outcome` of a decision as JSON, encrypted."""
    asked_at = models.DateTimeField(default=timezone.now)
    settled_at = models.DateTimeField(null=True)
    heard_at = models.DateTimeField(null=True, default=timezone.now)
    """When its hook last called. None once the hook has ended, after which no decision is taken or given out."""
    used = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "key_digest"], name="approval_once")]
        indexes = [
            models.Index(fields=["owner", "heard_at"], condition=Q(heard_at__isnull=False), name="approval_awaited"),
            models.Index(fields=["tenant", "asked_at"], condition=UNERASED, name="approval_to_erase"),
            models.Index(fields=["tenant", "settled_at"], condition=~UNERASED, name="approval_erased"),
        ]

    def __str__(self) -> str:
        return f"approval {self.pk}"

    def is_awaited(self, now: datetime) -> bool:
        return self.heard_at is not None and now - self.heard_at < SILENT_AFTER


class Absence(TenantModel):
    """A user who has set "I am away"."""

    user = models.OneToOneField(Account, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return f"{self.user} is away"
