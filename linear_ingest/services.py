from django.utils import timezone

from compass.core.errors import Conflict
from forge.services import rows
from linear_ingest import statuses
from linear_ingest.models import StatusRule
from linear_ingest.schemas import NewStatusRule


def save_rule(rule: StatusRule, new: NewStatusRule) -> None:
    """Saves the rule, which applies to each issue at its next change of status."""
    if StatusRule.objects.filter(team=new.team, status__iexact=new.status).exclude(pk=rule.pk).exists():
        raise Conflict("That team and status already have a rule. Change that one.", "status")
    rule.team, rule.status, rule.issue_state = new.team, new.status, new.issue_state
    rule.save()


def archive_done_issues() -> None:
    rows.archive_issues(done_before=timezone.now() - statuses.ARCHIVE_AFTER)
