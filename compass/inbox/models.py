from datetime import datetime
from zoneinfo import ZoneInfo

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from boards.report.schemas import ReportScope
from compass.accounts.models import Account
from compass.comms.models import Message
from compass.core.models import TenantModel
from compass.core.schemas import Choice
from compass.inbox.schemas import Kind, RestReason


class Destination(TenantModel):
    """Where a user's new inbox items are sent: an Apprise address, or a browser by web push."""

    user = models.ForeignKey(Account, models.CASCADE, related_name="destinations")
    url = models.TextField()
    """An Apprise address, or a browser's push subscription as JSON. Encrypted."""
    label = models.TextField()
    """The address without its secrets, or the browser's name."""
    session_key = models.TextField(blank=True, default="", db_default="")
    """For a browser, its session. It gets pushes only while that lasts."""
    endpoint_digest = models.TextField(blank=True, default="", db_default="")
    """For a browser, the SHA-256 of its subscription's endpoint."""

    muted_kinds = ArrayField(models.TextField(), blank=True, default=list, db_default=[])
    """The kinds of item that it does not get, so that it does get a kind which is added later."""
    quiet_hours_start = models.TimeField(null=True)
    quiet_hours_end = models.TimeField(null=True)
    time_zone = models.TextField(default="UTC", db_default="UTC")

    quiet_until = models.DateTimeField(default=timezone.now)
    """Only a prompt is sent before this time."""
    busy_until = models.DateTimeField(default=timezone.now, db_default=Now())
    """Nothing is sent before this time: a worker has claimed it, or has just sent to it, or has failed to."""
    last_sent_at = models.DateTimeField(null=True)
    failed_at = models.DateTimeField(null=True)
    """Null again after a success."""

    def __str__(self) -> str:
        return self.label

    @property
    def is_browser(self) -> bool:
        return bool(self.session_key)

    @property
    def kinds(self) -> list[Kind]:
        return [kind for kind in Kind if kind not in self.muted_kinds]

    def has_quiet_hours_at(self, moment: datetime) -> bool:
        """Goes by the clock on the wall, so the hours stay the same when the clocks change."""
        start, end = self.quiet_hours_start, self.quiet_hours_end
        if start is None or end is None:
            return False
        clock = moment.astimezone(ZoneInfo(self.time_zone)).time()
        return start <= clock < end if start < end else not end <= clock < start


class SentNotification(TenantModel):
    """Records that an inbox item was sent to a destination, so that it is not sent again."""

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="told", db_index=False)
    item_id = models.TextField()
    told_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "inbox_told"
        constraints = [models.UniqueConstraint(fields=["destination", "item_id"], name="told_once")]
        indexes = [models.Index(fields=["tenant", "told_at"], name="told_by_time")]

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
        indexes = [models.Index(fields=["tenant", "cause_seen_at"], name="item_state_by_time")]

    def __str__(self) -> str:
        return self.item_id


class ClosedChecklist(TenantModel):
    """Marks a user who no longer sees the first-run checklist, having finished it or put it away."""

    user = models.OneToOneField(Account, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return str(self.user)


class Every(Choice):
    DAY = "day"
    WEEK = "week"


class ReportSchedule(TenantModel):
    """Has a summary of the report sent to a destination each day or week."""

    destination = models.OneToOneField(Destination, models.CASCADE, primary_key=True, related_name="report_schedule")
    every = models.TextField(choices=Every.choices())
    scope = models.TextField(choices=ReportScope.choices())
    time_zone = models.TextField()
    first_day = models.DateField()
    """The first day that no copy has covered."""
    due_at = models.DateTimeField()
    failures = models.PositiveIntegerField(default=0)
    """How many tries in a row were not delivered."""
    is_in_doubt = models.BooleanField(default=False)
    """The latest copy is on its way, or its worker died while sending it."""

    def __str__(self) -> str:
        return f"A report each {self.every} to {self.destination}"
