from django.db import models
from django.utils import timezone

from compass.accounts.models import Account
from compass.core.models import TenantModel


class Destination(TenantModel):
    """Somewhere that a user is told of new inbox items."""

    user = models.ForeignKey(Account, models.CASCADE, related_name="destinations")
    url = models.TextField()
    """An Apprise address, encrypted."""
    label = models.TextField()
    """The address with its secrets masked."""
    quiet_until = models.DateTimeField(default=timezone.now)
    last_sent_at = models.DateTimeField(null=True)
    failed_at = models.DateTimeField(null=True)
    """Null again after a success."""

    def __str__(self) -> str:
        return self.label


class Told(TenantModel):
    """An item that a destination need not hear of again."""

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="told", db_index=False)
    item_id = models.TextField()
    told_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["destination", "item_id"], name="told_once")]

    def __str__(self) -> str:
        return self.item_id
