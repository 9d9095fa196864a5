"""What has happened to agents' work. docs/internals/history.md says what these rows guarantee."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import Q

from boards.history.schemas import EntryKind, WaitedOn
from compass.accounts.models import Account, Channel
from compass.core.models import TenantModel
from forge.models import Repository

_FOR_ACCESS = ("repository", "channel", "only_for")


class HistoryEntry(TenantModel):
    """One change, written in the transaction that made it and never updated. Its text is as it was then."""

    at = models.DateTimeField()
    kind = models.TextField(choices=EntryKind.choices())
    agent = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    title = models.TextField(blank=True, db_default="", default="")
    ref = models.TextField(blank=True, db_collation="C", db_default="", default="")
    state = models.TextField(blank=True, db_default="", default="")
    """The task's state, the halt's kind, the pull request's gate or the decision, after the change."""
    detail = models.TextField(blank=True, db_default="", default="")
    other = models.ForeignKey(Account, models.CASCADE, null=True, related_name="+", db_index=False)
    """The other agent of a hand-over."""
    ask_id = models.BigIntegerField(null=True)
    is_copy = models.BooleanField(db_default=False, default=False)
    """A change to a pull request has an entry for each agent that works on it. All but one are copies."""

    task_id = models.UUIDField(null=True)
    """The `IndexedTask.uid` of the task that it belongs to."""
    task_key = models.TextField(blank=True, db_default="", default="")
    task_ref = models.TextField(blank=True, db_collation="C", db_default="", default="")
    """What the work is for, which is usually an issue."""
    task_started_at = models.DateTimeField(null=True)

    waited_on = models.TextField(choices=WaitedOn.choices(), null=True)  # noqa: DJ001
    waited_since = models.DateTimeField(null=True)
    """With `waited_on`, on an entry that ends a wait: the wait lasted from then until `at`."""

    # Besides seeing the agent, a viewer must pass whichever of these three is set.
    repository = models.ForeignKey(Repository, models.CASCADE, null=True, related_name="+", db_index=False)
    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="+", db_index=False)
    only_for = models.ForeignKey(Account, models.CASCADE, null=True, related_name="+", db_index=False)

    class Meta:
        verbose_name_plural = "history entries"
        indexes = [
            models.Index(fields=["tenant", "at", "id"], name="history_by_time"),
            models.Index(fields=["agent", "at", "id"], name="history_by_agent"),
            models.Index(fields=["tenant", "kind", "at", "id"], name="history_by_kind"),
            models.Index(fields=["tenant", "ref", "at"], condition=~Q(ref=""), name="history_by_ref"),
            models.Index(fields=["task_id", "at"], condition=Q(task_id__isnull=False), name="history_by_task"),
            models.Index(
                fields=["agent", "waited_on", "at"],
                include=["waited_since", "tenant", *_FOR_ACCESS],
                condition=Q(waited_on__isnull=False, is_copy=False),
                name="history_waits_by_agent",
            ),
            models.Index(
                fields=["tenant", "kind", "at"],
                include=["agent", "task_id", "task_started_at", *_FOR_ACCESS],
                condition=Q(kind__in=[EntryKind.TASK_DONE.value, EntryKind.PULL_REQUEST_MERGED.value], is_copy=False),
                name="history_results",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.kind} at {self.at}"


class RemovedTask(TenantModel):
    """The `IndexedTask` of a task that has left its board, so that search still finds it."""

    agent = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    uid = models.UUIDField()
    removed_at = models.DateTimeField()
    title = models.TextField()
    note = models.TextField()
    state = models.TextField()
    refs = ArrayField(models.TextField())
    wait_refs = ArrayField(models.TextField())
    words = models.TextField()
    stems = SearchVectorField()

    class Meta:
        indexes = [models.Index(fields=["tenant", "removed_at"], name="removed_task_by_time")]

    def __str__(self) -> str:
        return self.title


class Attendance(TenantModel):
    """When a user was last at the pages, and the absence that the inbox sums up."""

    user = models.OneToOneField(Account, models.CASCADE, primary_key=True, related_name="+")
    present_at = models.DateTimeField()
    left_at = models.DateTimeField(null=True)
    returned_at = models.DateTimeField(null=True)
    """With `left_at`, the latest absence. Both are null once its summary is put away."""
    summary_seen = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.user} at {self.present_at}"
