from django.db import models
from django.db.models import Q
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
            models.Index(fields=["topic", "-id"], name="message_by_topic"),
        ]

    def __str__(self) -> str:
        return f"message {self.pk}"


class NoticeKind(Choice):
    ANSWER = "answer"
    MESSAGE = "message"
    MENTION = "mention"
    PULL_REQUEST = "pull_request"


class Notice(TenantModel):
    """Something that an agent has yet to be told. Delivering it deletes it."""

    agent = models.ForeignKey(Account, models.CASCADE, related_name="notices")
    kind = models.TextField(choices=NoticeKind.choices())
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="+", db_index=False)
    ref = models.TextField(blank=True)
    gate = models.TextField(blank=True)
    reason = models.TextField(blank=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(message=None) ^ Q(ref=""), name="notice_has_one_subject")]

    def __str__(self) -> str:
        return f"{self.kind} notice for {self.agent}"
