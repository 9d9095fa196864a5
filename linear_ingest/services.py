from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils import timezone

from compass.core.errors import Conflict
from forge.models import Connection, Issue, Service
from forge.observations import ForgeState, IssueState
from forge.services import rows
from forge.signals import issue_observed
from linear_ingest import statuses
from linear_ingest.models import StatusRule
from linear_ingest.schemas import NewStatusRule

OUT_OF_SIGHT = (ForgeState.ARCHIVED, ForgeState.DELETED)


def save_rule(rule: StatusRule, new: NewStatusRule) -> None:
    """It applies to an issue when that next changes status."""
    if StatusRule.objects.filter(team=new.team, status__iexact=new.status).exclude(pk=rule.pk).exists():
        raise Conflict("That team and status already have a rule. Change that one.", "status")
    rule.team, rule.status, rule.issue_state = new.team, new.status, new.issue_state
    rule.save()


def archive_done_issues() -> None:
    rows.archive_issues(done_before=timezone.now() - statuses.ARCHIVE_AFTER)


@receiver(post_save, sender=Connection)
def start_with_one_rule(instance: Connection, created: bool, **_: Any) -> None:
    if created and instance.service == Service.LINEAR and not StatusRule.objects.exists():
        StatusRule.objects.create(status="In Review", issue_state=IssueState.IN_REVIEW)


@receiver(issue_observed)
def resolve_state(issue: Issue, before: Issue | None, **_: Any) -> None:
    if not issue.workflow_state_id:
        return
    if issue.forge_state in OUT_OF_SIGHT:
        rows.set_issue_state(issue, IssueState.ARCHIVED, issue.done_at)
    elif before is None or before.workflow_state_id != issue.workflow_state_id or before.forge_state in OUT_OF_SIGHT:
        rules = {
            (rule.team, statuses.fold(rule.status)): IssueState(rule.issue_state) for rule in StatusRule.objects.all()
        }
        to = statuses.meaning(rules, team=issue.repo, status=issue.tracker_status, type=issue.workflow_state_type)
        standing = statuses.Standing(IssueState(issue.issue_state), issue.done_at)
        moved = statuses.move(standing, to, finished_at=issue.closed_at or issue.updated_at, now=timezone.now())
        rows.set_issue_state(issue, *moved)
