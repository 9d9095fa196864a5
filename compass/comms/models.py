from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone

from compass.accounts.models import Account, Channel
from compass.core.models import TenantModel
from compass.core.schemas import Choice

TOPIC_LENGTH = 120
TEXT_LENGTH = 20_000


class Topic(TenantModel):
    """A named thread in a channel."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="topics", db_index=False)
    name = models.CharField(max_length=TOPIC_LENGTH)
    """In the spelling of the first message that used it."""
    key = models.TextField(db_collation="C")
    """The name without regard to case, from `topic_key`."""
    counted = models.BigIntegerField(db_default=0, default=0)
    counted_until = models.BigIntegerField(db_default=0, default=0)
    """It has `counted` messages with ids up to this one, so a read counts only the later ones. See topic_counts.py."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["channel", "key"], name="topic_key")]

    def __str__(self) -> str:
        return self.name


class Message(TenantModel):
    """Holds text, an `AskBlock` or an `AnswerBlock`."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="messages", db_index=False)
    topic = models.ForeignKey(Topic, models.CASCADE, related_name="messages", db_index=False)
    author = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    text = models.TextField(blank=True)
    ask = models.JSONField(null=True)
    answer = models.JSONField(null=True)
    posted_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["channel", "-id"], name="message_by_channel"),
            models.Index(fields=["tenant", "posted_at"], name="message_by_time"),
            # Row-level security needs the tenant. With it, a topic's messages are counted from the index alone.
            models.Index(fields=["topic", "-id"], include=["tenant"], name="message_by_topic"),
            models.Index(fields=["channel", "-id"], condition=Q(ask__isnull=False), name="message_asks_by_channel"),
        ]

    def __str__(self) -> str:
        return f"message {self.pk}"


class NoticeKind(Choice):
    ANSWER = "answer"
    MESSAGE = "message"
    MENTION = "mention"
    ASK = "ask"
    FROM_LEAD = "from_lead"
    PULL_REQUEST = "pull_request"
    ISSUE = "issue"
    WAIT_CLEARED = "wait_cleared"
    WAITED_ON = "waited_on"
    CHILD = "child"
    HAND_OVER = "hand_over"
    ASK_WITHDRAWN = "ask_withdrawn"
    OVERLAP = "overlap"
    BACKLOG = "backlog"


def notice_kinds() -> list[tuple[str, str]]:
    """A function, so that a new kind needs no migration."""
    return NoticeKind.choices()


class Cause(Choice):
    """Who brought a notice about."""

    PERSON = "person"
    AGENT = "agent"
    FORGE = "forge"
    """Also anything else that happens by itself, such as a timeout."""

    @classmethod
    def of(cls, account: Account) -> "Cause":
        return cls.AGENT if account.is_agent else cls.PERSON


class Notice(TenantModel):
    """Something that an agent has yet to be told: a message, or an event. Delivering it deletes it."""

    agent = models.ForeignKey(Account, models.CASCADE, related_name="notices")
    kind = models.TextField(choices=notice_kinds)
    cause = models.TextField(choices=Cause.choices(), db_default=Cause.FORGE.value)
    created_at = models.DateTimeField(db_default=Now())
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="+", db_index=False)
    sentence = models.TextField(blank=True, db_default="")
    """What happened, in Compass's own words. It is given outside the fence."""
    text = models.TextField(blank=True, db_default="")
    """Anyone's words about it, which are given inside the fence."""
    author = models.TextField(blank=True, db_default="")
    """Who wrote `text`: a handle, or a login on a forge."""
    key = models.TextField(blank=True, db_default="")
    """Names the fact, so that the notice can be replaced or withdrawn once that no longer holds."""
    ref = models.TextField(blank=True)
    gate = models.TextField(blank=True)
    """With `reason`, where the pull request stands now."""
    reason = models.TextField(blank=True)
    wakes = models.BooleanField(db_default=True)
    """False for news that can wait until the agent next has a turn."""
    count = models.IntegerField(db_default=1)
    """How many notices a `BACKLOG` one stands for."""

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "ref"], condition=~Q(ref=""), name="notice_by_ref"),
            models.Index(fields=["tenant", "created_at"], name="notice_by_time"),
            models.Index(fields=["message"], condition=Q(message__isnull=False), name="notice_by_message"),
        ]
        constraints = [
            models.CheckConstraint(condition=~Q(message=None, ref="", sentence=""), name="notice_has_a_subject")
        ]

    def __str__(self) -> str:
        return f"{self.kind} notice for {self.agent}"


class WakeStreak(TenantModel):
    """The latest wakes of an agent, for as long as other agents alone have caused them."""

    agent = models.OneToOneField(Account, models.CASCADE, primary_key=True, related_name="wake_streak")
    times = ArrayField(models.DateTimeField(), default=list)
    last_notice_id = models.BigIntegerField(null=True)
    """The newest notice of the latest wake, until the turn that it started has been reported."""
    held_since = models.DateTimeField(null=True)
    """From then on, other agents do not wake it."""

    def __str__(self) -> str:
        return f"wakes of {self.agent}"
