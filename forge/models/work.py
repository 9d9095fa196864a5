from django.contrib.postgres.fields import ArrayField
from django.db import models

from compass.core.models import TenantModel


class PendingRefresh(TenantModel):
    """What needs reading again in one repository. `forge.refreshes` creates, claims and deletes these."""

    reader = models.TextField()
    repo = models.TextField(blank=True)
    targets = ArrayField(models.TextField(), default=list)
    waiting_since = models.DateTimeField()
    due_at = models.DateTimeField()
    claimed = ArrayField(models.TextField(), default=list)
    claimed_until = models.DateTimeField(null=True)
    failures = models.PositiveSmallIntegerField(default=0)

    class Meta:
        db_table = "forge_hint"
        constraints = [models.UniqueConstraint(fields=["tenant", "reader", "repo"], name="hint_once")]

    def __str__(self) -> str:
        return f"{self.reader} {self.repo}"
