"""What a forge reported about one object at one moment, in a form that is the same for every forge."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from compass.core.schemas import Choice
from compass.refs import Ref

OUT_OF_DATE_AFTER = timedelta(minutes=10)
"""An open row that the forge has not confirmed for this long is shown with its age."""


class ForgeState(Choice):
    OPEN = "open"
    CLOSED = "closed"
    MERGED = "merged"
    ARCHIVED = "archived"
    """Archived or trashed in Linear."""
    DELETED = "deleted"


class IssueState(Choice):
    BACKLOG = "backlog"
    TODO = "todo"
    QUEUED = "queued"
    BLOCKED = "blocked"
    IN_PROGRESS = "in_progress"
    IN_REVIEW = "in_review"
    DONE = "done"
    ARCHIVED = "archived"


class QueueState(Choice):
    QUEUED = "queued"
    TESTING = "testing"
    FAILED = "failed"
    REMOVED = "removed"
    MERGED = "merged"


@dataclass(frozen=True, kw_only=True)
class Check:
    """One run of a check, or one commit status."""

    name: str
    result: str
    """A run's conclusion once it has one, else its status. `forge.checks` lists the words that pass and fail."""
    required: bool = False
    check_run_id: int | None = None
    app: str = ""
    app_id: int | None = None
    workflow: str = ""
    event: str = ""
    url: str = ""
    workflow_id: str = ""
    """Tells apart two workflows that have the same name."""
    suite: str = ""
    """The run of the workflow that it was part of. With the times, it tells a re-run from another job of its name."""
    started_at: datetime | None = None
    completed_at: datetime | None = None


@dataclass(frozen=True)
class Requirement:
    name: str
    app_id: int | None = None
    """When set, no other app's check of that name counts."""


@dataclass(frozen=True)
class MergeRules:
    """What a branch asks of a pull request before it can be merged."""

    requirements: tuple[Requirement, ...] = ()
    """The checks that must pass."""
    complete: bool = True
    """False when the forge refused one of the sources, so that more may be required."""
    approvals: int = 0
    reviewers: tuple[str, ...] = ()
    """Those who may have to approve, in words that follow "needs": "a code owner"."""
    others: tuple[str, ...] = ()
    """The other rules that can block a merge, in words that follow "blocked by": "code scanning"."""
    protected: bool = False
    """A protected branch outlives any pull request from it, so those into it are not stacked on that one."""


class Part(Choice):
    """A part of a pull request that a forge can fail to give while it gives the rest."""

    CHECKS = "checks"
    REVIEWS = "reviews"
    THREADS = "threads"
    CLOSES = "closes"


@dataclass(frozen=True, kw_only=True)
class Review:
    id: str
    author: str | None
    state: str
    """`approved`, `changes_requested`, `commented` or `dismissed`."""
    commit: str | None
    submitted_at: datetime
    is_bot: bool = False
    can_push: bool = True


@dataclass(frozen=True, kw_only=True)
class Thread:
    id: str
    path: str
    resolved: bool
    outdated: bool = False
    resolved_by: str | None = None


class RemarkKind(Choice):
    REVIEW = "review"
    THREAD = "thread"
    """The comment that begins one."""
    REPLY = "reply"
    COMMENT = "comment"


@dataclass(frozen=True, kw_only=True)
class Remark:
    """Something that was written on a pull request. It is read to be passed on to agents, and is not stored."""

    id: str
    """Its key in `PullRequestObservation.remark_times`. A forge may give a review's comments the review's."""
    kind: RemarkKind
    author: str
    body: str
    own: bool = False
    """Compass's own identity posted it."""
    is_bot: bool = False
    can_push: bool = False
    path: str = ""
    line: int | None = None


@dataclass(frozen=True, kw_only=True)
class QueueEntry:
    state: QueueState
    provider_state: str
    changed_at: datetime
    head_sha: str
    """The head of the pull request that the entry was about."""
    may_recover: bool = False
    """It failed, yet is still in the queue and may be tested again."""

    @property
    def in_flight(self) -> bool:
        return self.may_recover or self.state in (QueueState.QUEUED, QueueState.TESTING)


@dataclass(frozen=True, kw_only=True)
class Observation:
    forge_id: str
    """The forge's own id, which outlives a rename."""
    node_id: str
    """The id that the forge's API takes in a write."""
    ref: Ref
    repo_id: str
    url: str
    title: str
    author: str
    state: ForgeState
    created_at: datetime
    updated_at: datetime
    closed_at: datetime | None
    observed_at: datetime
    """When the request left. The object was at least this fresh."""


@dataclass(frozen=True)
class WorkflowState:
    id: str
    type: str
    name: str


@dataclass(frozen=True, kw_only=True)
class IssueObservation(Observation):
    labels: tuple[str, ...] = ()
    workflow_state: WorkflowState | None = None
    former_refs: tuple[Ref, ...] = ()
    cancelled: bool = False
    """It was closed without being done."""


@dataclass(frozen=True, kw_only=True)
class PullRequestObservation(Observation):
    draft: bool
    head_sha: str
    head_branch: str
    head_repo: str
    """Empty once a fork is deleted."""
    base_branch: str
    rules_branch: str
    """Whose rules apply: the base, or in one of GitHub's own stacks the base of the stack."""
    mergeable_state: str
    """`dirty` for conflicts, `blocked` if a rule forbids merging, `behind` if it must be updated first, `clean` if
    it can be merged and every check passed, and `unknown` until the forge has worked it out. No other word matters."""
    checks: tuple[Check, ...]
    reviews: tuple[Review, ...]
    threads: tuple[Thread, ...]
    force_pushed_at: datetime | None
    unmatched_dismissal_at: datetime | None
    closes: tuple[Ref, ...]
    fingerprint: str
    default_branch: str = ""
    """The repository's. Without it, Compass learns that only by sweeping a subscription."""
    reviews_satisfied: bool | None = None
    """Whether the forge says that its rules on reviews are met. With None, Compass counts the approvals itself."""
    obstacle: str = ""
    """Why it cannot be merged even with its checks and reviews in order, for a client that can tell exactly."""
    unreadable: Mapping[Part, str] = field(default_factory=dict)
    """Why each part that could not be read in full is missing, in a few words."""
    comments: Mapping[str, datetime] | None = field(default_factory=dict)
    """When each comment was posted, by id, but for those that come only with a new review. None if they are unknown."""

    @property
    def remark_times(self) -> dict[str, datetime]:
        """When each comment and review was posted, by the id that `CodeHost.read_remarks` takes."""
        return {**(self.comments or {}), **{review.id: review.submitted_at for review in self.reviews}}


@dataclass(frozen=True, kw_only=True)
class PullRequestSummary:
    """Enough of a pull request to tell whether it has changed since it was stored."""

    number: int
    is_open: bool
    updated_at: datetime
    fingerprint: str
    conflicting: bool | None
    """None while the forge is working it out."""
    mergeable_state: str = "unknown"
    """If it is known and differs from the stored one, the pull request is read again."""


@dataclass(frozen=True, kw_only=True)
class Survey:
    """Every open pull request of a repository, and whatever else changed lately."""

    repo: str
    repo_id: str
    default_branch: str
    summaries: tuple[PullRequestSummary, ...]
    issues: tuple[IssueObservation, ...]
    open_issue_count: int
    unreadable: int
    """How many items the forge failed to list, or listed in a form that Compass cannot read."""
    observed_at: datetime
    issues_refused: str = ""
    """Why the forge would not list the issues, if it gave the pull requests but not those."""
