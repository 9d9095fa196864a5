"""Works out what happened to a pull request or issue between two readings, whatever its gate shows.

Each event comes from one pair of readings only, since what has been seen is stored with the row under one lock.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from compass.core.schemas import Choice
from forge import owner_header
from forge.checks import ChecksState, judge_checks
from forge.gates import Gate
from forge.models import Issue, PullRequest, Row
from forge.models.rows import CHECKS, REVIEWS
from forge.observations import (
    ForgeState,
    IssueState,
    PullRequestObservation,
    QueueEntry,
    Remark,
    RemarkKind,
    Review,
)


class Change(Choice):
    CHECKS_FAILED = "checks_failed"
    CONFLICTS = "conflicts"
    BEHIND = "behind"
    QUEUE_FAILED = "queue_failed"
    QUEUE_REMOVED = "queue_removed"
    MERGED = "merged"
    CLOSED = "closed"
    REOPENED = "reopened"
    DONE = "done"
    CANCELLED = "cancelled"


class Voice(Choice):
    """Whose a remark is. Only the words of the first two are passed on."""

    PERSON = "person"
    """Someone who can push, or a user of Compass."""
    AGENT = "agent"
    BOT = "bot"
    OUTSIDER = "outsider"
    UNKNOWN = "unknown"
    """The forge listed it but would not give it."""


class Changed(NamedTuple):
    change: Change
    detail: str = ""
    agent: str = ""
    """The handle of the agent that did it through Compass."""


class Remarked(NamedTuple):
    id: str
    kind: RemarkKind
    voice: Voice
    author: str = ""
    """A handle if it was written through Compass, and otherwise a login."""
    verdict: str = ""
    text: str = ""
    place: str = ""
    """The file and line of a thread."""


Event = Changed | Remarked

VERDICTS = ("approved", "changes_requested")


def unheard(before: PullRequest, seen: PullRequestObservation) -> list[str]:
    """Returns the ids of the reviews and comments that are new since `before`, oldest first."""
    posted = seen.remark_times
    known = {*(before.heard or ()), *(review["id"] for review in before.reviews)}
    if before.heard is None:
        known |= {id for id, at in posted.items() if at <= before.observed_at}
    return sorted((id for id in posted if id not in known), key=posted.__getitem__)


def remarked(row: PullRequest, ids: Sequence[str], remarks: Sequence[Remark]) -> Iterator[Remarked]:
    """Yields what was said under these ids. A review comes after its comments, as the newest is the last to be cut."""
    reviews = {review.id: review for review in REVIEWS.validate_python(row.reviews)}
    for id in ids:
        review = reviews.get(id)
        verdict = review.state if review and review.state in VERDICTS else ""
        found = sorted((each for each in remarks if each.id == id), key=lambda each: each.kind == RemarkKind.REVIEW)
        if not found:
            yield _unread(id, review, verdict)
        for remark in found:
            text = owner_header.unstamped(remark.body.replace("\r\n", "\n")).strip()
            given = verdict if remark.kind == RemarkKind.REVIEW else ""
            if text or given:
                voice, author = _voice(remark)
                place = f"{remark.path}:{remark.line}" if remark.line else remark.path
                event = Remarked(id, remark.kind, voice, author, given, text, place)
                yield event if voice in (Voice.PERSON, Voice.AGENT) else Remarked(id, remark.kind, voice)


def changes(before: Row, row: Row) -> list[Changed]:
    """Returns the states that the row has entered, the turn from closed to open first."""
    now, then = ending(row), ending(before)
    if now:
        is_new = then is None or (now == Change.MERGED and then != now)
        return [Changed(now, agent=row.changing_by)] if is_new else []
    reopened = [Changed(Change.REOPENED, agent=row.changing_by)] if then else []
    if isinstance(before, PullRequest) and isinstance(row, PullRequest):
        return [*reopened, *_troubles(before, row)]
    return reopened


def ending(row: Row) -> Change | None:
    """Returns how it ended, or None while there is work left in it."""
    if isinstance(row, PullRequest):
        return Change.MERGED if row.gate == Gate.MERGED else None if row.is_open else Change.CLOSED
    assert isinstance(row, Issue)
    if row.is_open and row.issue_state not in (IssueState.DONE, IssueState.ARCHIVED):
        return None
    return Change.CANCELLED if row.cancelled or row.forge_state == ForgeState.DELETED else Change.DONE


def outdated(before: Row, row: Row) -> set[Change]:
    """Returns the changes that were true of the row at some time, and of which it would now mislead to tell."""
    if end := ending(row):
        return set(Change) - {end}
    standing = {Change.REOPENED}
    if isinstance(before, PullRequest) and isinstance(row, PullRequest) and row.head_sha == before.head_sha:
        holds = {
            Change.CHECKS_FAILED: row.checks_state not in (ChecksState.SUCCESS, ChecksState.NONE),
            Change.CONFLICTS: row.mergeable_state == "dirty",
            Change.BEHIND: row.mergeable_state == "behind",
            Change.QUEUE_FAILED: row.gate == Gate.QUEUE_FAILED,
            Change.QUEUE_REMOVED: row.gate == Gate.QUEUE_REMOVED,
        }
        standing |= {change for change, still in holds.items() if still}
    return set(Change) - standing


def dismissed(row: PullRequest) -> list[str]:
    return [review["id"] for review in row.reviews if review["state"] == "dismissed"]


def _troubles(before: PullRequest, row: PullRequest) -> Iterator[Changed]:
    if row.checks_state == ChecksState.FAILURE and before.failed_head != row.head_sha:
        failed = judge_checks(CHECKS.validate_python(row.checks), requirements_known=True, mergeable_state="")
        yield Changed(Change.CHECKS_FAILED, failed.reason)
    known_conflict = before.is_open and (before.mergeable_state, before.head_sha) == ("dirty", row.head_sha)
    if row.mergeable_state == "dirty" and not known_conflict:
        yield Changed(Change.CONFLICTS, f"conflicts with {row.base_branch}")
    if _only_behind(row) and not (_only_behind(before) and before.head_sha == row.head_sha):
        yield Changed(Change.BEHIND, row.gate_reason)
    if (left := _left_the_queue(row)) and not _same_exit(left, _left_the_queue(before)):
        yield Changed(Change(row.gate), row.gate_reason)


def _only_behind(row: PullRequest) -> bool:
    """Whether it could be merged if it were up to date. Told sooner, its agent would chase a busy base all day."""
    checked = row.checks_state in (ChecksState.SUCCESS, ChecksState.NONE)
    return row.mergeable_state == "behind" and row.gate == Gate.CHECKS_PENDING and checked


def _left_the_queue(row: PullRequest) -> QueueEntry | None:
    """A failure that may yet recover is no exit. Nor is one from before Compass knew the pull request."""
    entry = row.entry
    if row.gate not in (Gate.QUEUE_FAILED, Gate.QUEUE_REMOVED) or entry is None or entry.may_recover:
        return None
    return None if row.followed_since and entry.changed_at < row.followed_since else entry


def _same_exit(entry: QueueEntry, other: QueueEntry | None) -> bool:
    return other is not None and (entry.state, entry.changed_at) == (other.state, other.changed_at)


def _voice(remark: Remark) -> tuple[Voice, str]:
    """Compass may post under a person's own login, so its header decides. Anyone can copy that, so it must be `own`."""
    if remark.own and (writer := owner_header.writer(remark.body)):
        return Voice.AGENT if writer.owner else Voice.PERSON, writer.handle
    if remark.is_bot:
        return Voice.BOT, remark.author
    return Voice.PERSON if remark.can_push or remark.own else Voice.OUTSIDER, remark.author


def _unread(id: str, review: Review | None, verdict: str) -> Remarked:
    if review and verdict and review.can_push and not review.is_bot:
        return Remarked(id, RemarkKind.REVIEW, Voice.PERSON, review.author or "", verdict)
    return Remarked(id, RemarkKind.REVIEW if review else RemarkKind.COMMENT, Voice.UNKNOWN)
