"""Works out each reviewer's verdict, and whether an approval still applies to the head commit."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from compass.core.schemas import Choice
from forge.observations import Review


class Coverage(Choice):
    COVERED = "covered"
    STALE = "stale"
    NONE = "none"
    UNKNOWN = "unknown"


@dataclass(frozen=True, kw_only=True)
class ReviewsVerdict:
    coverage: Coverage = Coverage.NONE
    approved_by: tuple[str, ...] = ()
    """Those whose approval is current."""
    changes_requested_by: tuple[str, ...] = ()
    pushed_since_changes_requested: bool = False


def judge_reviews(
    reviews: Iterable[Review],
    *,
    head_sha: str,
    force_pushed_at: datetime | None = None,
    unmatched_dismissal_at: datetime | None = None,
) -> ReviewsVerdict:
    def is_current(review: Review) -> bool:
        # After a rebase GitHub may report the new head as the commit of an old review.
        return review.commit == head_sha and _follows(review, force_pushed_at)

    standing = _standing_verdicts(reviews)
    approvals = {person: review for person, review in standing.items() if review.state == "approved"}
    objections = {person: review for person, review in standing.items() if review.state == "changes_requested"}
    approved_by = tuple(
        person
        for person, review in approvals.items()
        if is_current(review) and _follows(review, unmatched_dismissal_at)
    )
    if approved_by:
        coverage = Coverage.COVERED
    elif unmatched_dismissal_at:
        coverage = Coverage.UNKNOWN
    else:
        coverage = Coverage.STALE if approvals else Coverage.NONE
    return ReviewsVerdict(
        coverage=coverage,
        approved_by=approved_by,
        changes_requested_by=tuple(objections),
        pushed_since_changes_requested=bool(objections) and not any(map(is_current, objections.values())),
    )


def _standing_verdicts(reviews: Iterable[Review]) -> dict[str, Review]:
    """Returns each person's latest verdict. A dismissed review counts, so that it revives no earlier one."""
    return {
        review.author: review
        for review in sorted(reviews, key=lambda review: review.submitted_at)
        if review.author and review.can_push and not review.is_bot
        if review.state in ("approved", "changes_requested", "dismissed")
    }


def _follows(review: Review, moment: datetime | None) -> bool:
    """GitHub's times are whole seconds, and a tie must not pass for an approval of newer code."""
    return moment is None or review.submitted_at > moment
