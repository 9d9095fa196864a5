"""Stores observations. An older one never replaces a newer one."""

from collections.abc import Collection, Sequence
from copy import copy
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from compass.accounts.models import Account
from compass.refs import Ref
from forge import events
from forge.assessment import assess
from forge.checks import NOT_REPORTED, ChecksState, current_checks
from forge.models import BranchRules, Issue, PullRequest, Repository, Row, Subscription
from forge.models.rows import CHECKS, MERGE_RULES, QUEUE_ENTRY, REVIEWS, THREADS
from forge.observations import (
    ForgeState,
    IssueObservation,
    IssueState,
    MergeRules,
    Observation,
    Part,
    PullRequestObservation,
    QueueEntry,
    Remark,
)
from forge.services import names, stacks
from forge.services.changes import announce, lock_rows


def store_pull_request(
    seen: PullRequestObservation,
    required: MergeRules,
    *,
    owner: Account | None = None,
    service: str | None = None,
    remarks: Sequence[Remark] = (),
) -> PullRequest:
    """Stores what `service` said, which by default is the forge that the name is on.

    `owner` is the agent that has just created it. Only a hand-over changes it later.
    `remarks` has the text of the new reviews and comments.
    """
    repository = names.record_repository(seen.ref.repo, seen.repo_id, seen.observed_at, service=service)
    stacks.set_default_branch(repository, seen.default_branch)
    before = PullRequest.objects.filter(service=repository.service, forge_id=seen.forge_id).first()
    row = copy(before) or PullRequest()
    since = before or at_its_opening(seen, repository.service)
    said: list[events.Remarked] = []
    if _is_newer(seen, before):
        _take_detail(row, seen, required)
        _take_basics(row, seen, repository)
        assess(row, timezone.now() if before else min(seen.updated_at, timezone.now()))
        said = list(events.remarked(row, events.unheard(since, seen), remarks)) if since else []
        _mark_as_seen(row, seen, since)
    _save(row, before, owner)
    announce(row, before, since=since, remarks=said)
    stacks.restack_around(row, before)
    return row


def at_its_opening(seen: PullRequestObservation, service: str) -> PullRequest | None:
    """For one that is not stored yet: how it stood when it was opened, if that was since its repository's last sweep.

    What has happened to such a pull request fell between two polls. What has happened to any other is the past.
    """
    if not Subscription.objects.filter(service=service, repo=seen.ref.repo, cursor__lt=seen.created_at).exists():
        return None
    return PullRequest(ref=str(seen.ref), forge_state=ForgeState.OPEN, followed_since=seen.created_at, heard=[])


def store_issue(seen: IssueObservation, *, owner: Account | None = None, service: str | None = None) -> Issue:
    """Like `store_pull_request`. With a workflow state, a receiver of `issue_observed` sets `issue_state`."""
    repository = names.record_repository(seen.ref.repo, seen.repo_id, seen.observed_at, service=service)
    before = Issue.objects.filter(service=repository.service, forge_id=seen.forge_id).first()
    row = copy(before) or Issue()
    if _is_newer(seen, before):
        _take_basics(row, seen, repository)
        row.labels, row.cancelled = list(seen.labels), seen.cancelled
        if state := seen.workflow_state:
            row.workflow_state_id, row.workflow_state_type, row.tracker_status = state.id, state.type, state.name
        else:
            row.issue_state = IssueState.TODO if row.is_open else IssueState.DONE
    _save(row, before, owner, seen.former_refs)
    announce(row, before)
    return row


def set_queue_entry(pull_request_id: int, entry: QueueEntry | None, observed_at: datetime) -> None:
    """Only a change is written and announced."""
    lock_rows()
    if (before := PullRequest.objects.filter(pk=pull_request_id).first()) is None:
        return
    if before.entry == entry or (before.queue_observed_at and before.queue_observed_at > observed_at):
        return
    row = copy(before)
    row.queue_entry, row.queue_observed_at = QUEUE_ENTRY.dump_python(entry, mode="json"), observed_at
    assess(row, timezone.now())
    row.save()
    announce(row, before, by_queue=True)


def set_issue_state(issue: Issue, state: IssueState, done_at: datetime | None) -> None:
    """For a receiver of `issue_observed`, whose announcement covers this change too."""
    issue.issue_state, issue.done_at = state, done_at
    issue.save(update_fields=["issue_state", "done_at"])


def forget_failure(row: PullRequest) -> None:
    """For a receiver of `events_observed`: the failure passed before it was told, so another on this head is news."""
    row.failed_head = ""
    row.save(update_fields=["failed_head"])


def set_changing_by(row: Row, handle: str) -> None:
    lock_rows()
    type(row)._default_manager.filter(pk=row.pk).update(changing_by=handle)


def archive_issues(done_before: datetime) -> None:
    lock_rows()
    for before in Issue.objects.filter(issue_state=IssueState.DONE, done_at__lte=done_before):
        row = copy(before)
        set_issue_state(row, IssueState.ARCHIVED, row.done_at)
        announce(row, before)


def confirm(unchanged: QuerySet[PullRequest] | QuerySet[Issue], observed_at: datetime) -> None:
    lock_rows()
    unchanged.filter(observed_at__lt=observed_at).update(observed_at=observed_at)


def mark_gone(row: Row, observed_at: datetime, *, successor: Row | None = None) -> None:
    """Records that the forge no longer has it. A transferred issue's `successor` inherits its refs and its owner."""
    lock_rows()
    row.refresh_from_db()
    names.mark_deleted(row, observed_at)
    if isinstance(row, Issue) and isinstance(successor, Issue):
        successor.refresh_from_db()
        before = copy(successor)
        successor.owner_id = successor.owner_id or row.owner_id
        successor.save(update_fields=["owner"])
        row.names.update(issue=successor)
        announce(successor, before)


def remember_rules(repository: Repository, branch: str, required: MergeRules, life: timedelta) -> None:
    lock_rows()
    now = timezone.now()
    BranchRules.objects.filter(Q(branch=branch) | Q(expires_at__lt=now), repository=repository).delete()
    stored = MERGE_RULES.dump_python(required, mode="json")
    BranchRules.objects.create(repository=repository, branch=branch, required=stored, expires_at=now + life)


def forget_branch_rules() -> None:
    BranchRules.objects.all().delete()


def _is_newer(seen: Observation, row: Row | None) -> bool:
    """The second test catches a lagging replica, which answers a later request with an earlier state."""
    return row is None or (seen.observed_at >= row.observed_at and seen.updated_at >= row.updated_at)


def _take_basics(row: Row, seen: Observation, repository: Repository) -> None:
    row.repository, row.repo, row.number = repository, repository.name, seen.ref.number
    row.ref, row.forge_state = str(Ref(row.repo, row.number)), seen.state
    for name in ("forge_id", "node_id", "url", "title", "author", "created_at", "updated_at", "closed_at"):
        setattr(row, name, getattr(seen, name))
    row.service, row.observed_at = repository.service, seen.observed_at


def _take_detail(row: PullRequest, seen: PullRequestObservation, required: MergeRules) -> None:
    # GitHub forgets a conflict whenever the base moves. Storing that would flap the gate and its notices.
    same_merge = (row.head_sha, row.base_branch, ForgeState.OPEN) == (seen.head_sha, seen.base_branch, seen.state)
    if not (seen.mergeable_state == "unknown" and same_merge):
        row.mergeable_state = seen.mergeable_state
    parts = {
        Part.CHECKS: CHECKS.dump_python(current_checks(seen.checks, required), mode="json"),
        Part.REVIEWS: REVIEWS.dump_python(seen.reviews, mode="json"),
        Part.THREADS: THREADS.dump_python(seen.threads, mode="json"),
        Part.CLOSES: [str(ref) for ref in seen.closes],
    }
    for part, value in parts.items():
        if part not in seen.unreadable:
            setattr(row, part, value)
    if Part.CHECKS in seen.unreadable and (seen.checks or row.head_sha != seen.head_sha):
        # A required check that Compass could not read may well have reported.
        row.checks = [check for check in parts[Part.CHECKS] if check["result"] != NOT_REPORTED]
    if Part.REVIEWS not in seen.unreadable:
        row.force_pushed_at, row.unmatched_dismissal_at = seen.force_pushed_at, seen.unmatched_dismissal_at
    for name in ("draft", "head_sha", "head_branch", "head_repo", "base_branch", "fingerprint", "reviews_satisfied"):
        setattr(row, name, getattr(seen, name))
    row.obstacle, row.unreadable = seen.obstacle, dict(seen.unreadable)
    row.rules, row.requirements_known = MERGE_RULES.dump_python(required, mode="json"), required.complete
    row.base_protected = required.protected and seen.rules_branch == seen.base_branch


def _mark_as_seen(row: PullRequest, seen: PullRequestObservation, since: PullRequest | None) -> None:
    if row.pk is None:
        row.followed_since = since.followed_since if since else seen.observed_at.replace(microsecond=0)
    heard = since.heard if since else None
    if heard is not None or (seen.comments is not None and Part.REVIEWS not in seen.unreadable):
        row.heard = sorted({*(heard or ()), *seen.remark_times})
    if row.is_open and row.checks_state == ChecksState.FAILURE:
        row.failed_head = row.head_sha


def _save(row: Row, before: Row | None, owner: Account | None, former_refs: Collection[Ref] = ()) -> None:
    if owner and row.owner_id is None:
        row.owner = owner
    row.save()
    if before is None or before.ref != row.ref or before.forge_state == ForgeState.DELETED:
        names.record_refs(row, former_refs)
