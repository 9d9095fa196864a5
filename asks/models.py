from django.db import models
from django.db.models import Q

from compass.accounts.models import Account
from compass.comms.blocks import AskState
from compass.comms.models import Message
from compass.core.models import TenantModel

OPEN = Q(state=AskState.OPEN.value)


class Ask(TenantModel):
    """The state of an ask, indexed for boards and the inbox. Its id is its message's, which holds the questions."""

    message = models.OneToOneField(Message, models.CASCADE, primary_key=True, related_name="+")
    agent = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    """Who gets the answer: the message's author, or the agent to which its work was handed over."""
    header = models.TextField()
    ref = models.TextField(blank=True, db_collation="C")
    state = models.TextField(choices=AskState.choices(), default=AskState.OPEN.value)
    answer = models.ForeignKey(Message, models.PROTECT, null=True, related_name="+", db_index=False)
    answered_at = models.DateTimeField(null=True)
    withdrawn_by = models.ForeignKey(Account, models.PROTECT, null=True, related_name="+", db_index=False)
    to = models.ForeignKey(Account, models.PROTECT, null=True, related_name="+", db_index=False)
    """The agent that is asked. An ask without one is meant for people."""

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "agent"], condition=OPEN, name="ask_open"),
            models.Index(fields=["agent", "answered_at"], name="ask_by_answer"),
            models.Index(fields=["answer"], condition=Q(answer__isnull=False), name="ask_of_answer"),
        ]

    def __str__(self) -> str:
        return f"ask {self.pk}"
