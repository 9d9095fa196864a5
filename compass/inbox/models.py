from django.db import models
from django.utils import timezone

from compass.accounts.models import Account
from compass.comms.models import Message
from compass.core.models import TenantModel
from compass.inbox.schemas import RestReason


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


class ItemState(TenantModel):
    """What one user has done with an inbox item that is not settled yet: put it to rest, replied to it, or both."""

    user = models.ForeignKey(Account, models.CASCADE, related_name="item_states", db_index=False)
    item_id = models.TextField()
    rest_reason = models.TextField(blank=True, choices=RestReason.choices())
    """Empty for an item that has a reply and does not rest."""
    rests_until = models.DateTimeField(null=True)
    fingerprint = models.TextField(blank=True)
    """Of the item when it was put to rest. It rests only while this still matches."""
    reply = models.ForeignKey(Message, models.SET_NULL, null=True, related_name="+")
    """The user's latest reply."""
    cause_seen_at = models.DateTimeField(default=timezone.now)
    """When the item was last known to exist."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "item_id"], name="one_state_per_item")]

    def __str__(self) -> str:
        return self.item_id
