"""The tools' inputs. Their descriptions are in every request that an agent makes to its model, so keep them short."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from compass.core.fence import quoted
from compass.core.schemas import UNIX_LINES, Choice, Input, problem
from forge.providers.types import LARGEST_BODY_BYTES
from forge.schemas import Repo, tidy_branch


def _fits(body: str) -> str:
    if (size := len(body.encode())) > LARGEST_BODY_BYTES:
        raise ValueError(f"has {size} bytes; the limit is {LARGEST_BODY_BYTES}")
    return body


def _on_one_line(title: str) -> str:
    return re.sub(r"\s*\n\s*", " ", title)


def _split_at_commas(entries: list[str]) -> list[str]:
    return [part.strip() for entry in entries for part in entry.split(",") if part.strip()]


def _labels(labels: list[str]) -> list[str]:
    """A comma separates labels, as it does for `gh`."""
    return list({label.lower(): label for label in _split_at_commas(labels)}.values())


def _paths(paths: list[str]) -> list[str]:
    """A comma may separate two paths or be part of one, so both readings are looked for."""
    readings = dict.fromkeys([*filter(None, paths), *_split_at_commas(paths)])
    tidied = [re.sub(r"^(?:\.?/)+|/\**(?=,|$)", "", path) for path in readings]
    for path in tidied:
        if "*" in path or path in ("", "."):
            raise ValueError(f"should name files or folders inside the repository, not {quoted(path[:80])}")
    return tidied


def _commit(sha: str) -> str:
    if not re.fullmatch("(?:[0-9a-fA-F]{7,64})?", sha):
        raise ValueError("should be a commit's hash, of at least 7 hex digits")
    return sha.lower()


def _whole_commit(sha: str) -> str:
    """A push can be made to match the first few digits of a hash."""
    if not re.fullmatch("[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", sha):
        raise ValueError("should be a commit's whole hash, of 40 or 64 hex digits")
    return sha.lower()


WholeCommit = Annotated[str, AfterValidator(_whole_commit)]
FilePath = Annotated[str, StringConstraints(strip_whitespace=False, max_length=4096)]
Body = Annotated[str, UNIX_LINES, AfterValidator(_fits)]
SomeBody = Annotated[str, Field(min_length=1), UNIX_LINES, AfterValidator(_fits)]
Title = Annotated[str, Field(min_length=1, max_length=255), UNIX_LINES, AfterValidator(_on_one_line)]
Labels = Annotated[list[str], Field(max_length=20), AfterValidator(_labels)]
Assignee = Annotated[str, Field(max_length=255), AfterValidator(lambda name: name.removeprefix("@"))]
Branch = Annotated[str, AfterValidator(tidy_branch)]
PageNumber = Annotated[int, Field(ge=1, le=100)]
Offset = Annotated[int, Field(ge=0)]


class IssueFilter(Choice):
    OPEN = "open"
    CLOSED = "closed"
    ALL = "all"


class PullRequestFilter(Choice):
    OPEN = "open"
    CLOSED = "closed"
    MERGED = "merged"
    ALL = "all"


class PullRequestState(Choice):
    OPEN = "open"
    CLOSED = "closed"


class Verdict(Choice):
    COMMENT = "comment"
    APPROVE = "approve"
    REQUEST_CHANGES = "request_changes"


class Side(Choice):
    OLD = "old"
    NEW = "new"


class CallInput(Input):
    @property
    def target(self) -> str:
        """What the call is about, as it was given."""
        raise NotImplementedError


class RefInput(CallInput):
    ref: str

    @property
    def target(self) -> str:
        return self.ref


class Change(RefInput):
    @property
    def changed(self) -> list[str]:
        """The names of the fields that it sets."""
        return list(self.model_dump(exclude={"ref"}, exclude_defaults=True))


class RepoInput(CallInput):
    repo: Repo

    @property
    def target(self) -> str:
        return self.repo


class ItemQuery(RefInput):
    body_offset: Offset = 0


class IssueListQuery(RepoInput):
    state: IssueFilter = IssueFilter.OPEN
    labels: Labels = []
    page: PageNumber = 1


class PullRequestListQuery(RepoInput):
    state: PullRequestFilter | None = None
    """Default open; with commit_sha, all."""
    paths: Annotated[list[str], Field(max_length=50), AfterValidator(_paths)] = []
    """Up to 50 files or folders."""
    commit_sha: Annotated[str, AfterValidator(_commit)] = ""
    page: PageNumber = 1

    @model_validator(mode="after")
    def _one_search(self) -> Self:
        if self.paths and self.commit_sha:
            raise problem("paths", "cannot be given together with commit_sha")
        return self


class FileListQuery(RefInput):
    page: PageNumber = 1


class CommentListQuery(ItemQuery):
    page: PageNumber = 1
    thread_id: str = ""
    """Read this review thread or review instead."""


class LogQuery(RepoInput):
    check_run_id: int = Field(ge=1)
    max_bytes: int = Field(65_536, ge=1024, le=262_144)
    """Default 65536, at most 262144."""

    @property
    def target(self) -> str:
        return f"{self.repo} check run {self.check_run_id}"


class NewIssue(RepoInput):
    title: Title
    body: Body = ""
    labels: Labels = []
    parent: str | None = None
    """An issue's ref."""
    assignee: Assignee | None = None
    """A login; on Linear a name or email."""


class IssueChange(Change):
    title: Title | None = None
    body: Body | None = None
    state: str = ""
    """open, closed, or a Linear status name."""
    labels: Labels | None = None
    parent: str | None = None
    assignee: Assignee | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.changed:
            raise problem("state", "or title or body is required, or else labels, parent or assignee")
        return self


class NewComment(RefInput):
    body: SomeBody


class NewPullRequest(RepoInput):
    title: Title
    head: Branch
    base: Branch = ""
    """Default: the default branch."""
    body: Body = ""
    draft: bool = True
    issue: str = ""
    """Ref of the issue that it closes."""

    @model_validator(mode="after")
    def _has_a_head(self) -> Self:
        if not self.head:
            raise problem("head", "cannot be empty")
        return self


class PullRequestChange(Change):
    ready: bool | None = None
    """true: ready for review; false: draft."""
    title: Title | None = None
    body: Body | None = None
    base: Branch = ""
    state: PullRequestState | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.changed:
            raise problem("ready", "or title or body is required, or else base or state")
        return self


class LineComment(Input):
    path: str = Field(min_length=1)
    line: int = Field(ge=1)
    """In the new file, within the diff."""
    body: SomeBody


class NewReview(RefInput):
    verdict: Verdict
    body: Body = ""
    comments: list[LineComment] = Field([], max_length=50)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.verdict != Verdict.APPROVE and not (self.body or self.comments):
            raise problem("body", "or comments is required, unless the verdict is approve")
        return self


class HeadQuery(RefInput):
    head_sha: WholeCommit
    """The head that was on screen. If the pull request has another by now, nothing happens."""


class DiffQuery(RefInput):
    head_sha: WholeCommit | None = None
    """Answers `conflict` unless this is still its head."""
    since: WholeCommit | None = None
    """An earlier head. Gives only what has changed in the pull request's files since then."""
    path: FilePath = ""
    """Gives only this file, which a large diff may list without its hunks."""


class PersonalComment(LineComment):
    path: FilePath = Field(min_length=1)
    line: int = Field(ge=1)
    side: Side = Side.NEW
    """The version of the file in which `line` counts."""
    text: str | None = Field(None, max_length=4000)
    """The line as it was on screen. If the diff has no such line, the comment quotes it in the review's body."""


class PersonalReview(NewReview, HeadQuery):
    comments: list[PersonalComment] = Field([], max_length=100)  # type: ignore[assignment]


class ThreadReply(RefInput):
    thread_id: str = Field(min_length=1)
    body: Body = ""
    resolve: bool = False

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.body or self.resolve):
            raise problem("body", "or resolve is required")
        return self


class GitRequest(CallInput):
    """What git tells a credential helper."""

    protocol: str
    host: str
    path: str

    @property
    def target(self) -> str:
        return self.path
