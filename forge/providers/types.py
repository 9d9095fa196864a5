"""The values that providers take and return, apart from those that Compass stores (`forge.observations`)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Generic, NamedTuple, TypeVar
from uuid import UUID

from compass.core.errors import InvalidArgument
from compass.core.fence import quoted
from compass.refs import Ref
from forge.observations import ForgeState, IssueObservation, PullRequestObservation, Thread
from forge.providers.errors import ForgeError

T = TypeVar("T")

MATCHES_SHOWN = 10
LARGEST_BODY_BYTES = 65_536
LARGEST_NUMBER = 2**31 - 1
"""No forge gives an issue or pull request a larger one."""

Authorize = Callable[[str, str], None]
"""Checks the caller's grant, and raises to stop the read. A client calls it before it returns anything.

Its arguments are the name of the repository that the object is in now, and that repository's id if the name asked for
led to it. The id is empty if it is unknown, or if only the issue moved.
"""

ReadResult = PullRequestObservation | IssueObservation | ForgeError

Created = Ref | IssueObservation
"""A new issue or pull request. A code host may return only its ref, and Compass then reads it in full."""


class RepositoryInfo(NamedTuple):
    """A repository or team, under its present name."""

    name: str
    forge_id: str
    default_branch: str = ""


class AccessProblem(NamedTuple):
    detail: str
    remedy: str
    fatal: bool = True
    """False if Compass works without it, only less well."""

    def __str__(self) -> str:
        return f"{self.detail} {self.remedy}"


class ListedRepository(NamedTuple):
    """A repository or team that the credentials can see."""

    name: str
    description: str = ""
    archived: bool = False


class RateLimit(NamedTuple):
    name: str
    """What is counted, in words that follow "4,990 of 5,000"."""
    remaining: int
    limit: int
    resets_at: datetime


class Standing(NamedTuple):
    """What a service says of credentials that it accepts."""

    account: str
    """Whose they are. Empty if it does not say."""
    rate_limits: Sequence[RateLimit] = ()
    expires_at: datetime | None = None
    problem: AccessProblem | None = None
    """What they lack everywhere."""
    awaits_access: bool = False
    """They reach no repository until someone takes a further step, such as installing an App."""
    workspace: str = ""
    """As `Workspace.url_key`."""


class Workspace(NamedTuple):
    repositories: Mapping[str, RepositoryInfo]
    """By the name that was asked for."""
    url_key: str = ""
    """The organisation's name in the addresses of a team's issues."""
    problems: Mapping[str, AccessProblem] = {}
    """What the credentials lack for a repository that they can see."""


@dataclass(frozen=True, kw_only=True)
class Post:
    """The body of an issue, a pull request, a comment or a review."""

    id: str
    url: str
    author: str
    body: str
    created_at: datetime
    own: bool
    """Compass's own identity posted it."""


class PostKey(NamedTuple):
    """Identifies one write, so that what it made can be found if the reply is lost. A provider uses either member."""

    id: UUID
    """For a forge that lets the client choose the id."""
    marker: str
    """An HTML comment, which is already in the body where the forge hides those."""

    def marks(self, post: Post) -> bool:
        """Checks the author too, because someone who quotes a post copies its marker."""
        return post.own and self.marker in post.body


class Comment(NamedTuple):
    id: str
    url: str


@dataclass(frozen=True, kw_only=True)
class Item:
    """An issue or pull request, under its present ref."""

    ref: Ref
    post: Post
    """Its id is the `node_id` of the stored row."""
    is_pull_request: bool = False
    draft: bool = False
    observation: IssueObservation | None = None
    """The row to store. Only a code host may leave it out, and Compass then reads the item in full."""
    labels: tuple[str, ...] | None = None
    """None if they are the stored row's."""


@dataclass(frozen=True, kw_only=True)
class IssueFields:
    """What to set on a new or existing issue. A field at its default is left alone."""

    title: str | None = None
    body: str | None = None
    state: str = ""
    labels: Sequence[str] | None = None
    """All the labels that it is to have."""
    assignee: str | None = None
    """Its only assignee, by the name that the forge knows. Empty for nobody."""
    parent: Item | None = None
    """An issue on the same forge, whose grant has been checked."""
    remove_parent: bool = False

    def open_or_closed(self, forge: str) -> str | None:
        """Returns `state` for a forge that has only those two, or None if it is not to change."""
        if (state := self.state.lower()) not in ("", "open", "closed"):
            raise InvalidArgument(f"state should be open or closed on {forge}, not {quoted(state[:80])}.", "state")
        return state or None


@dataclass(frozen=True, kw_only=True)
class ThreadDetail:
    thread: Thread
    line: int | None
    comment_count: int
    posts: list[Post]
    """The first comment and the last four."""


class LineComment(NamedTuple):
    path: str
    line: int
    body: str
    removed: bool = False
    """The pull request removes the line, so `line` counts in the old file."""


@dataclass(frozen=True, kw_only=True)
class ListedIssue:
    ref: str
    url: str
    title: str
    author: str
    state: ForgeState
    tracker_status: str | None = None
    labels: tuple[str, ...]
    updated_at: datetime


@dataclass(frozen=True, kw_only=True)
class ListedPullRequest:
    ref: str
    url: str
    title: str
    author: str
    state: ForgeState
    draft: bool
    head_branch: str
    base_branch: str
    updated_at: datetime
    matched_paths: tuple[str, ...] = ()
    """The first few of its files that `paths` asked for."""
    files_incomplete: bool = False
    """The forge did not list all of its files, so it may touch `paths` unseen."""


def paths_under(paths: Sequence[str], files: Iterable[str]) -> tuple[str, ...]:
    """Returns the first few files that are one of `paths` or in one of those folders, for `matched_paths`."""
    matched = (file for file in files if any(f"{file}/".startswith(f"{path}/") for path in paths))
    return tuple(islice(matched, MATCHES_SHOWN))


@dataclass(frozen=True, kw_only=True)
class ChangedFile:
    path: str
    previous_path: str | None
    status: str
    additions: int
    deletions: int


@dataclass(frozen=True)
class Listing(Generic[T]):
    """One numbered page."""

    items: list[T]
    more: bool


@dataclass(frozen=True)
class FileListing(Listing[ChangedFile]):
    capped: bool = False
    """The list ends at the forge's limit, and the pull request may have more files."""


@dataclass(frozen=True, kw_only=True)
class LogTail:
    name: str
    conclusion: str | None
    text: str
    truncated: bool
    """The start of the log is left out."""


@dataclass(frozen=True, kw_only=True)
class GitToken:
    username: str
    password: str = field(repr=False)
    expires_at: datetime


class WebhookSubject(NamedTuple):
    """What a code host's webhook is about. Compass reads that again, and uses no state from the payload."""

    repo: str = ""
    repo_id: str = ""
    number: int | None = None
    commit: str = ""
    pushed_branch: str = ""
    whole_repository: bool = False
    access_changed: bool = False
    """The credentials gained or lost access to something, so failing subscriptions are worth another try."""
