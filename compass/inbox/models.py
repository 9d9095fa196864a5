from django.db import models
from django.utils import timezone

from compass.accounts.models import Account
from compass.core.models import TenantModel


class Destination(TenantModel):
    """An address to which a user's new inbox items are sent."""

    user = models.ForeignKey(Account, models.CASCADE, related_name="destinations")
    url = models.TextField()
    """An Apprise address, encrypted."""
    label = models.TextField()
    """The address with its secrets masked."""
    quiet_until = models.DateTimeField(default=timezone.now)
    """Nothing more is sent before this time."""
    last_sent_at = models.DateTimeField(null=True)
    failed_at = models.DateTimeField(null=True)
    """Null again after a success."""

    def __str__(self) -> str:
        return self.label


class SentNotification(TenantModel):
    """Records that an inbox item was sent to a destination, so that it is not sent again."""

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="told", db_index=False)
    item_id = models.TextField()
    told_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "inbox_told"
        constraints = [models.UniqueConstraint(fields=["destination", "item_id"], name="told_once")]

    def __str__(self) -> str:
        return self.item_id
