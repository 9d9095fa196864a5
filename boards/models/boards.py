"""The tables of a board and its indexes."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.functions import RandomUUID
from django.contrib.postgres.search import SearchVector, SearchVectorField
from django.db import models
from django.db.models.functions import Now

from compass.accounts.models import Account
from compass.core.models import TenantModel


class Board(TenantModel):
    """What an agent has written about its work."""

    agent = models.OneToOneField(Account, models.CASCADE, primary_key=True, related_name="board")
    version = models.BigIntegerField()
    tasks = models.TextField()
    """A JSON list of `schemas.Task`. REST sends it unparsed, so a new field there needs a data migration."""
    task_keys = ArrayField(models.TextField())
    task_refs = ArrayField(models.TextField())
    named_refs = ArrayField(models.TextField())
    focus = models.TextField(null=True)  # noqa: DJ001
    halt = models.JSONField(null=True)
    written_turn = models.IntegerField(null=True)
    written_at = models.DateTimeField(null=True)
    summary = models.TextField()
    """JSON from `summaries.summarize`. Like the three arrays above, it spares a read from parsing the tasks."""
    subagents_announced_at = models.DateTimeField(null=True)
    """When the latest event about subagents was sent, or is due."""
    waits_checked = models.BooleanField(db_default=True)
    """False on a board from before Compass cleared waits, until it has been through them once without telling."""

    def __str__(self) -> str:
        return str(self.agent)


class IndexedTask(TenantModel):
    """A searchable copy of one task. The task itself is in `Board.tasks`."""

    agent = models.ForeignKey(Account, models.CASCADE, related_name="tasks", db_index=False)
    key = models.TextField()
    uid = models.UUIDField(null=True, db_default=RandomUUID())
    """Names the task in history. It goes with the task in a hand-over, and a key that is used again gets a new one."""
    started_at = models.DateTimeField(null=True)
    """When it was first under way. Null until then, and for a task from before Compass kept history."""
    title = models.TextField()
    note = models.TextField()
    state = models.TextField()
    refs = ArrayField(models.TextField())
    wait_refs = ArrayField(models.TextField(), db_default=[])
    """The refs that its waits name or block."""
    waiting_on = ArrayField(models.TextField())
    words = models.TextField()
    # Not indexed: PostgreSQL uses no GIN index under row-level security, and scanning stored vectors is quick.
    stems = models.GeneratedField(
        expression=SearchVector("words", config="english"), output_field=SearchVectorField(), db_persist=True
    )

    class Meta:
        db_table = "boards_task"
        constraints = [models.UniqueConstraint(fields=["agent", "key"], name="task_key")]
        indexes = [models.Index(fields=["tenant", "agent"], condition=models.Q(state="blocked"), name="task_blocked")]

    def __str__(self) -> str:
        return self.key


class NamedRef(TenantModel):
    """A ref that a board names, in a task, a wait or its halt. It is the index from a ref to its boards."""

    agent = models.ForeignKey(Account, models.CASCADE, related_name="named_refs", db_index=False)
    ref = models.TextField(db_collation="C")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "ref"], name="named_ref_once")]
        indexes = [models.Index(fields=["tenant", "ref"], name="named_ref_lookup")]

    def __str__(self) -> str:
        return self.ref


class WorkedBranch(TenantModel):
    """A branch that an agent's worktree has had checked out."""

    agent = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    repo = models.TextField(db_collation="C")
    branch = models.TextField()
    tracked_only = models.BooleanField(db_default=False)
    """The worktree's branch tracked this one under another name. That may yet turn out to be only its base."""
    recorded_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "repo", "branch"], name="agent_branch_once")]
        indexes = [
            models.Index(fields=["tenant", "repo", "branch"], name="agent_branch_lookup"),
            models.Index(fields=["tenant", "recorded_at"], name="agent_branch_by_time"),
        ]

    def __str__(self) -> str:
        return f"{self.repo} {self.branch}"
