"""The tools' results. REST sends them as JSON, and `forge.operations.text` turns them into text for a model."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from compass.core.diffs import Kind, Status
from compass.core.paging import Page
from forge.checks import ChecksState
from forge.gates import Gate
from forge.observations import Check, ForgeState, Part
from forge.providers.types import ChangedFile, ListedIssue, ListedPullRequest, Listing
from forge.reviews import Coverage


class Excerpt(BaseModel):
    text: str
    offset: int
    remaining: int
    """How many characters follow."""
    claimed_agent: str | None
    """Whom its header names, if Compass's own identity posted it. Anyone who can edit the text can change that."""
    claimed_owner: str | None


class PostView(BaseModel):
    id: str
    url: str
    author: str
    created_at: datetime
    body: Excerpt


class ItemView(BaseModel):
    ref: str
    url: str
    title: str
    author: str
    state: ForgeState
    owned: bool
    """The caller created it through Compass, or was handed it."""
    updated_at: datetime
    body: Excerpt


class IssueView(ItemView):
    tracker_status: str | None
    labels: list[str]


class ReviewView(PostView):
    state: str
    commit: str | None


class ThreadView(BaseModel):
    id: str
    path: str
    line: int | None
    resolved: bool
    resolved_by: str | None
    outdated: bool
    comment_count: int
    comments: list[PostView]
    """The first and the last four."""


class PullRequestView(ItemView):
    draft: bool
    head_branch: str
    head_sha: str
    base_branch: str
    mergeable_state: str
    gate: Gate
    gate_reason: str
    checks_state: ChecksState
    approval_coverage: Coverage
    stack_position: int | None
    stack_size: int | None
    stack_tip_ref: str | None
    unreadable: dict[Part, str]
    closes: list[str]
    checks: list[Check]
    reviews: list[ReviewView]
    threads: list[ThreadView]


class IssueList(Page[ListedIssue]):
    """`next` is the number to pass as `page`."""


class PullRequestList(Page[ListedPullRequest]):
    """`next` is the number to pass as `page`."""


class FileList(Page[ChangedFile]):
    """`next` is the number to pass as `page`."""

    capped: bool
    """The list ends at GitHub's limit of 3,000 files, and the pull request may have more."""


class CommentList(Page[PostView]):
    """Oldest first. `next` is the number of the page that has older ones."""


class CheckLog(BaseModel):
    name: str
    conclusion: str | None
    text: str
    truncated: bool
    """The log began earlier."""


class DiffLine(BaseModel, from_attributes=True):
    kind: Kind
    old: int | None
    new: int | None
    text: str


class DiffHunk(BaseModel, from_attributes=True):
    heading: str
    lines: list[DiffLine]


class DiffFile(BaseModel, from_attributes=True):
    path: str
    previous_path: str | None
    status: Status
    additions: int
    deletions: int
    generated: bool
    note: str
    """What the hunks cannot show, such as a new mode, or why there are none."""
    hunks: list[DiffHunk]


class Diff(BaseModel):
    ref: str
    head_sha: str
    base_branch: str
    files: list[DiffFile]
    capped: bool
    """It changes more files than these."""


class Written(BaseModel):
    ref: str
    url: str
    """Of what was made or changed."""
    summary: str
    repeat: bool = False
    """This repeats an earlier call, and nothing was posted again."""


class GitHost(BaseModel):
    url: str


class GitCredential(BaseModel):
    username: str
    password: str = Field(repr=False)
    expires_at: datetime


def page_after(page: int, listing: Listing[Any]) -> str | None:
    return str(page + 1) if listing.more else None
