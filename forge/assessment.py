"""Derives a stored pull request's gate and related columns from its checks, reviews and queue entry."""

from datetime import datetime

from forge.checks import judge_checks
from forge.gates import Facts, Gate, decide
from forge.models import PullRequest
from forge.models.rows import CHECKS, MERGE_RULES, REVIEWS, THREADS
from forge.observations import ForgeState, Part, QueueState
from forge.reviews import Coverage, judge_reviews


def assess(row: PullRequest, at: datetime) -> None:
    """Sets the gate and the other derived columns, without saving. `at` dates a change of gate."""
    facts = _facts(row)
    gate, row.gate_reason = decide(facts)
    pushed = facts.reviews.pushed_since_changes_requested
    # Under that gate the move passes to and fro between author and reviewer, and each round is a new wait.
    if gate != row.gate or (gate == Gate.CHANGES_REQUESTED and pushed != row.pushed_since_changes_requested):
        row.gate, row.gate_since = gate, at
    row.checks_state = facts.checks.state
    row.approval_coverage = facts.reviews.coverage
    row.stale_approval = facts.reviews.coverage == Coverage.STALE
    row.pushed_since_changes_requested = pushed
    row.in_review = bool(row.reviews or facts.unresolved_threads)
    row.merge_queue_state = _queue_state(facts)


def _facts(row: PullRequest) -> Facts:
    return Facts(
        state=ForgeState(row.forge_state),
        draft=row.draft,
        head_sha=row.head_sha,
        base_branch=row.base_branch,
        mergeable_state=row.mergeable_state,
        checks=judge_checks(
            CHECKS.validate_python(row.checks),
            requirements_known=row.requirements_known,
            mergeable_state=row.mergeable_state,
            why_unreadable=row.unreadable.get(Part.CHECKS, ""),
        ),
        reviews=judge_reviews(
            REVIEWS.validate_python(row.reviews),
            head_sha=row.head_sha,
            force_pushed_at=row.force_pushed_at,
            unmatched_dismissal_at=row.unmatched_dismissal_at,
        ),
        unresolved_threads=sum(not thread.resolved for thread in THREADS.validate_python(row.threads)),
        queue=row.entry,
        rules=MERGE_RULES.validate_python(row.rules),
        reviews_satisfied=row.reviews_satisfied,
        obstacle=row.obstacle,
        unreadable=row.unreadable,
    )


def _queue_state(facts: Facts) -> QueueState | None:
    if (entry := facts.queue) is None:
        return None
    about_this_head = entry.state in (QueueState.QUEUED, QueueState.TESTING) or entry.head_sha == facts.head_sha
    applies = entry.state == QueueState.MERGED or (facts.state == ForgeState.OPEN and about_this_head)
    return entry.state if applies else None
