"""The audit log of forge tools, and the records that make their writes safe to retry."""

from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from compass.accounts.models import Account
from compass.core.models import TenantModel
from forge.models.access import ServiceField


class AuditEntry(TenantModel):
    """One tool call or git credential. It holds no body and no token."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="+")
    tool = models.TextField()
    target = models.TextField()
    outcome = models.TextField(default="unfinished")
    """`ok`, `repeat` or an error's code. It stays `unfinished` if the server died."""
    detail = models.TextField(blank=True)
    """What was made or granted, or the true cause of a failure, which the caller may not have been told."""
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "audit entries"
        indexes = [models.Index(fields=["tenant", "-at"], name="audit_entry_by_time")]

    def __str__(self) -> str:
        return f"{self.tool} on {self.target}"


class Intent(TenantModel):
    """A write that must happen only once. It is committed before anything is sent."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    """Is sent with the write, as a marker or as its id, so that what it made can be found again."""
    agent = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    fingerprint = models.TextField()
    keys = ArrayField(models.TextField(), default=list)
    """The call ids and idempotency keys under which it was asked for."""
    service = ServiceField()
    repo = models.TextField()
    creates_row = models.BooleanField()
    head_branch = models.TextField(blank=True)
    """Set where the row is a pull request."""
    attempts = models.PositiveIntegerField(default=0)
    held_until = models.DateTimeField(null=True)
    """An attempt may still be on its way until then."""
    owner_due = models.BooleanField(default=False)
    """An attempt may have made a row whose owner is not recorded yet."""
    result = models.JSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["agent", "fingerprint"], name="intent_by_content"),
            models.Index(fields=["tenant", "created_at"], name="intent_by_time"),
            models.Index(fields=["tenant"], condition=models.Q(owner_due=True), name="intent_owner_due"),
        ]

    def __str__(self) -> str:
        return str(self.pk)
