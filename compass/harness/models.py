from django.db import models
from pydantic import TypeAdapter

from compass.accounts.models import Account
from compass.agent import harnesses
from compass.core.models import TenantModel
from compass.harness.freshness import Progress
from compass.harness.subagents import Ledger

_PROGRESS = TypeAdapter(Progress)
_LEDGER = TypeAdapter(Ledger)


def harness_choices() -> list[tuple[str, str]]:
    """A function, so that a new harness needs no migration."""
    return [(name, name) for name in harnesses.NAMES]


class Conversation(TenantModel):
    """One session of a harness. It is written only under its agent's lock."""

    agent = models.ForeignKey(Account, models.CASCADE, related_name="conversations", db_index=False)
    harness = models.TextField(choices=harness_choices)
    session_id = models.TextField()
    live = models.BooleanField(default=True)
    """Neither ended, nor found silent by the sweep."""
    last_heard_at = models.DateTimeField()
    branch = models.TextField(blank=True)
    """As last reported, so that repeating it costs no write."""
    stored_progress = models.JSONField(default=dict)
    stored_ledger = models.JSONField(default=dict)
    steps_revision = models.BigIntegerField(default=0)
    steps_task = models.TextField(blank=True, default="")
    """The key of the task that shows its to-do list."""
    unshown_steps = models.JSONField(null=True)
    """A to-do list that waits for the board to have a focus."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "harness", "session_id"], name="conversation_once")]
        indexes = [
            models.Index(fields=["agent"], condition=models.Q(live=True), name="conversation_live"),
            # Without `last_heard_at`, or each hook's update of it would have to write to every index.
            models.Index(fields=["tenant"], condition=models.Q(live=False), name="conversation_ended"),
        ]

    def __str__(self) -> str:
        return f"{self.harness} {self.session_id}"

    @property
    def progress(self) -> Progress:
        return _PROGRESS.validate_python(self.stored_progress)

    @progress.setter
    def progress(self, progress: Progress) -> None:
        self.stored_progress = _PROGRESS.dump_python(progress, mode="json")

    @property
    def ledger(self) -> Ledger:
        return _LEDGER.validate_python(self.stored_ledger)

    @ledger.setter
    def ledger(self, ledger: Ledger) -> None:
        self.stored_ledger = _LEDGER.dump_python(ledger, mode="json")
