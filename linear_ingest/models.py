from django.db import models
from django.db.models.functions import Lower

from compass.core.models import TenantModel
from forge.observations import IssueState


class StatusRule(TenantModel):
    """Says which `issue_state` a Linear status means, where its type alone would say otherwise."""

    team = models.CharField(max_length=50, blank=True, help_text="A team's key. Leave it empty for any team.")
    status = models.CharField(max_length=200, help_text="The name of the status in Linear, in any letter case.")
    issue_state = models.TextField(choices=IssueState.choices())

    class Meta:
        constraints = [models.UniqueConstraint("tenant", "team", Lower("status"), name="status_rule_once")]

    def __str__(self) -> str:
        return f"{self.status} in {self.team or 'any team'}"
