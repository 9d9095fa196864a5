"""Which agents are about to collide, and the changed paths from which that is worked out."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from compass.accounts.models import Account
from compass.core.models import TenantModel


class Overlap(TenantModel):
    """Two agents with the same primary ref, or with changes to the same paths. Each of them has a row of its own.

    A row is stored whoever may see it. It outlasts its end for a while, so that one that comes back is not told again.
    """

    agent = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    other = models.ForeignKey(Account, models.CASCADE, related_name="+")
    ref = models.TextField(blank=True, db_collation="C")
    repo = models.TextField(blank=True, db_collation="C")
    """As in `ReportedWorktree`. A row has this or `ref`."""
    paths = ArrayField(models.TextField(), default=list)
    """Only some of them, where there are many."""
    path_count = models.IntegerField(default=0)
    since = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    notice_id = models.BigIntegerField(null=True)
    """The notice that tells `agent` of it, which is gone once delivered. Null until there is one."""
    notified_at = models.DateTimeField(null=True)
    """Set on one row of each notice, so that an agent's notices can be counted."""

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "other", "ref", "repo"], name="overlap_once"),
            models.CheckConstraint(condition=Q(ref="") ^ Q(repo=""), name="overlap_has_one_subject"),
        ]
        indexes = [
            models.Index(
                fields=["tenant", "notified_at"], condition=Q(notified_at__isnull=False), name="overlap_notified"
            )
        ]

    def __str__(self) -> str:
        return f"{self.agent} and {self.other} on {self.ref or self.repo}"


class ReportedWorktree(TenantModel):
    """The worktree of one repository whose changed paths an agent last sent."""

    agent = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    repo = models.TextField(db_collation="C")
    """`owner/name`. For a repository on no code host it is a digest, which has no slash."""
    digest = models.TextField()
    """The same for all agents that work in one folder."""
    branch = models.TextField(blank=True)
    head_sha = models.TextField(blank=True)
    merged = ArrayField(models.TextField(), default=list)
    """Those of its paths' `commits` that the forge has merged. After a squash, git still takes them for its own."""
    reported_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "repo"], name="reported_worktree_once")]

    def __str__(self) -> str:
        return f"{self.agent} in {self.repo}"


class ChangedPath(TenantModel):
    """A path that a worktree has changed. It is the index from a path to the agents that have changed it."""

    pk = models.CompositePrimaryKey("worktree_id", "path")
    worktree = models.ForeignKey(ReportedWorktree, models.CASCADE, related_name="paths", db_index=False)
    repo = models.TextField(db_collation="C")
    path = models.TextField(db_collation="C")
    uncommitted = models.BooleanField()
    commits = ArrayField(models.TextField())
    """A digest of what each commit of the branch made of the file, the latest first."""

    class Meta:
        indexes = [models.Index(fields=["tenant", "repo", "path"], name="changed_path_lookup")]

    def __str__(self) -> str:
        return self.path
