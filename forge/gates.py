"""The gate: the one thing that a pull request is waiting for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from compass.core.schemas import Choice
from forge.checks import ChecksState, ChecksVerdict
from forge.observations import ForgeState, MergeRules, Part, QueueEntry, QueueState
from forge.reviews import Coverage, ReviewsVerdict


class Gate(Choice):
    MERGED = "merged"
    CLOSED = "closed"
    QUEUED = "queued"
    QUEUE_FAILED = "queue_failed"
    QUEUE_REMOVED = "queue_removed"
    DRAFT = "draft"
    CONFLICTS = "conflicts"
    CHECKS_FAILED = "checks_failed"
    CHECKS_PENDING = "checks_pending"
    CHANGES_REQUESTED = "changes_requested"
    AWAITING_REVIEW = "awaiting_review"
    AWAITING_ENQUEUE = "awaiting_enqueue"


WAITING_ON_OPERATOR = (Gate.AWAITING_REVIEW, Gate.AWAITING_ENQUEUE)

WHY_NOT_APPROVED = {
    Coverage.NONE: "no approval yet",
    Coverage.STALE: "approved before the last push",
    Coverage.UNKNOWN: "an approval may have been dismissed",
}


@dataclass(frozen=True, kw_only=True)
class Facts:
    state: ForgeState
    draft: bool
    head_sha: str
    base_branch: str
    mergeable_state: str
    checks: ChecksVerdict
    reviews: ReviewsVerdict
    unresolved_threads: int
    queue: QueueEntry | None
    rules: MergeRules = field(default_factory=MergeRules)
    reviews_satisfied: bool | None = None
    obstacle: str = ""
    unreadable: Mapping[Part, str] = field(default_factory=dict)


class Decision(NamedTuple):
    gate: Gate
    reason: str


def decide(pr: Facts) -> Decision:
    """The first match wins."""
    if pr.state == ForgeState.MERGED or (pr.queue and pr.queue.state == QueueState.MERGED):
        return Decision(Gate.MERGED, f"merged into {pr.base_branch}")
    if pr.state != ForgeState.OPEN:
        return Decision(Gate.CLOSED, "closed without merging")
    if pr.queue and (decision := _in_the_queue(pr.queue, pr.head_sha)):
        return decision
    if pr.draft:
        return Decision(Gate.DRAFT, "not marked ready for review")
    if pr.mergeable_state == "dirty":
        return Decision(Gate.CONFLICTS, f"conflicts with {pr.base_branch}")
    if pr.checks.state == ChecksState.FAILURE:
        return Decision(Gate.CHECKS_FAILED, pr.checks.reason)
    if _checks_are_pending(pr):
        return Decision(Gate.CHECKS_PENDING, pr.checks.reason)
    if pr.reviews.changes_requested_by:
        return Decision(Gate.CHANGES_REQUESTED, _who_objects(pr.reviews))
    if reason := _missing_review(pr):
        return Decision(Gate.AWAITING_REVIEW, reason)
    if count := pr.unresolved_threads:
        return Decision(Gate.CHANGES_REQUESTED, f"approved, with {count} unresolved thread{'s' * (count > 1)}")
    if reason := pr.obstacle or _other_obstacle(pr):
        return Decision(Gate.CHECKS_PENDING, reason)
    return Decision(Gate.AWAITING_ENQUEUE, f"approved by {', '.join(pr.reviews.approved_by)}")


def _in_the_queue(entry: QueueEntry, head_sha: str) -> Decision | None:
    if entry.state == QueueState.QUEUED:
        return Decision(Gate.QUEUED, "waiting in the merge queue")
    if entry.state == QueueState.TESTING:
        return Decision(Gate.QUEUED, "being tested in the merge queue")
    if entry.head_sha != head_sha:
        return None
    if entry.state == QueueState.REMOVED:
        return Decision(Gate.QUEUE_REMOVED, "removed from the merge queue")
    return Decision(Gate.QUEUE_FAILED, "failed in the merge queue" + ", but may still recover" * entry.may_recover)


def _checks_are_pending(pr: Facts) -> bool:
    if pr.checks.state == ChecksState.UNKNOWN:
        return pr.mergeable_state != "clean"
    return pr.checks.state == ChecksState.PENDING


def _missing_review(pr: Facts) -> str | None:
    if why := pr.unreadable.get(Part.REVIEWS):
        return f"reviews unknown: {why}"
    if pr.reviews.coverage != Coverage.COVERED:
        return WHY_NOT_APPROVED[pr.reviews.coverage]
    if pr.reviews_satisfied:
        return None
    if (given := len(pr.reviews.approved_by)) < pr.rules.approvals:
        return f"{given} of {pr.rules.approvals} approvals"
    # Where the rules name reviewers but no number of approvals, GitHub says only that the pull request is blocked.
    only_explanation = pr.mergeable_state == "blocked" and not (pr.rules.others or pr.unresolved_threads)
    if pr.reviews_satisfied is False or (pr.rules.reviewers and only_explanation):
        return f"needs {' or '.join(pr.rules.reviewers) or 'another approval'}"
    return None


def _other_obstacle(pr: Facts) -> str | None:
    """A forge says that a merge is blocked but not by which rule, so the reason lists those that it could be."""
    rules = " or ".join(pr.rules.others)
    if why := pr.unreadable.get(Part.THREADS):
        return f"threads unknown: {why}"
    if pr.mergeable_state == "behind":
        return f"must be brought up to date with {pr.base_branch}"
    if pr.mergeable_state == "blocked":
        return f"blocked by {rules or f'a rule of {pr.base_branch}'}"
    if pr.mergeable_state == "unknown" and (rules or pr.rules.reviewers):
        return f"the rules of {pr.base_branch} have not been checked yet"
    return None


def _who_objects(reviews: ReviewsVerdict) -> str:
    pushed = " before the last push" if reviews.pushed_since_changes_requested else ""
    return f"{', '.join(reviews.changes_requested_by)} asked for changes{pushed}"
