"""Applies the status rules to each stored issue, and keeps the rules in step with Linear."""

from typing import Any

from django.db.models import Exists, OuterRef
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils import timezone

from forge.models import Connection, Issue, Repository, Service
from forge.observations import ForgeState, IssueState
from forge.services import rows
from forge.signals import issue_observed, repository_renamed
from linear_ingest import statuses
from linear_ingest.models import StatusRule

HIDDEN = (ForgeState.ARCHIVED, ForgeState.DELETED)


@receiver(post_save, sender=Connection)
def create_default_rule(instance: Connection, created: bool, **_: Any) -> None:
    if created and instance.service == Service.LINEAR and not StatusRule.objects.exists():
        StatusRule.objects.create(status="In Review", issue_state=IssueState.IN_REVIEW)


@receiver(issue_observed)
def resolve_state(issue: Issue, before: Issue | None, **_: Any) -> None:
    if not issue.workflow_state_id:
        return
    if issue.forge_state in HIDDEN:
        rows.set_issue_state(issue, IssueState.ARCHIVED, issue.done_at)
    elif before is None or before.workflow_state_id != issue.workflow_state_id or before.forge_state in HIDDEN:
        rules = {
            (rule.team, statuses.fold(rule.status)): IssueState(rule.issue_state) for rule in StatusRule.objects.all()
        }
        to = statuses.meaning(rules, team=issue.repo, status=issue.tracker_status, type=issue.workflow_state_type)
        standing = statuses.Standing(IssueState(issue.issue_state), issue.done_at)
        moved = statuses.move(standing, to, finished_at=issue.closed_at or issue.updated_at, now=timezone.now())
        rows.set_issue_state(issue, *moved)


@receiver(repository_renamed)
def move_rules(repository: Repository, old_name: str, **_: Any) -> None:
    """A rule that already exists for the new key wins."""
    if repository.service == Service.LINEAR:
        taken = StatusRule.objects.filter(team=repository.name, status__iexact=OuterRef("status"))
        StatusRule.objects.filter(~Exists(taken), team=old_name).update(team=repository.name)
