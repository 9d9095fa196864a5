"""Decides which lane (column) of the Bridge a pull request is in."""

from functools import cache

from compass.core.schemas import Choice
from forge.gates import Gate


class Lane(Choice):
    DRAFT = "draft"
    IN_PROGRESS = "in_progress"
    IN_REVIEW = "in_review"
    READY = "ready"
    IN_QUEUE = "in_queue"
    MERGED = "merged"


@cache  # The Bridge asks it of every open pull request.
def lane_of(gate: str, *, draft: bool, in_review: bool) -> Lane | None:
    """Returns None for a closed pull request. One whose queue entry failed or was removed has no special lane."""
    if gate == Gate.CLOSED:
        return None
    if gate == Gate.MERGED:
        return Lane.MERGED
    if gate == Gate.QUEUED:
        return Lane.IN_QUEUE
    if draft:
        return Lane.DRAFT
    if gate == Gate.AWAITING_ENQUEUE:
        return Lane.READY
    return Lane.IN_REVIEW if in_review else Lane.IN_PROGRESS
