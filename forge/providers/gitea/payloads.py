"""Pydantic models of Gitea's replies."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, BeforeValidator, Field

from compass.refs import Ref
from forge.observations import ForgeState, IssueObservation
from forge.providers.code import MergeMethod, allowed_methods
from forge.providers.replies import Number, RepoName
from forge.providers.types import Post, RepositoryInfo

DRAFT_PREFIX = "WIP: "
_DRAFT_PREFIXES = re.compile(r"^(?:(?:WIP:|\[WIP\])\s*)+", re.IGNORECASE)

Address = Annotated[str, Field(pattern=r"^https?://\S+$")]
Sha = Annotated[str, Field(pattern="^[0-9a-f]{0,64}$")]
null_as_empty = BeforeValidator(lambda value: [] if value is None else value)


class User(BaseModel):
    id: int
    """Negative for Gitea Actions and for a deleted account."""
    login: str


class Label(BaseModel):
    id: int
    name: str


class Tracker(BaseModel):
    enable_issue_dependencies: bool = False


class NamedRepository(BaseModel):
    full_name: RepoName


class Repository(NamedRepository):
    id: int
    default_branch: str
    empty: bool
    archived: bool
    has_pull_requests: bool
    internal_tracker: Tracker | None = None
    """None if issues are turned off, or kept in another tracker."""
    open_issues_count: int
    open_pr_counter: int
    allow_merge_commits: bool = False
    allow_squash_merge: bool = False
    allow_rebase: bool = False
    allow_rebase_explicit: bool = False
    allow_fast_forward_only_merge: bool = False
    default_merge_style: str = ""

    @property
    def path(self) -> str:
        return f"/repos/{self.full_name}"

    @property
    def lists_pull_requests(self) -> bool:
        """Otherwise Gitea answers 404 where one would expect an empty list."""
        return self.has_pull_requests and not self.empty

    @property
    def merge_methods(self) -> tuple[MergeMethod, ...]:
        allowed = {
            MergeMethod.MERGE: self.allow_merge_commits,
            MergeMethod.SQUASH: self.allow_squash_merge,
            MergeMethod.REBASE: self.allow_rebase,
            MergeMethod.REBASE_MERGE: self.allow_rebase_explicit,
            MergeMethod.FAST_FORWARD_ONLY: self.allow_fast_forward_only_merge,
        }
        return allowed_methods(allowed, self.default_merge_style)

    def info(self) -> RepositoryInfo:
        return RepositoryInfo(self.full_name, str(self.id), self.default_branch)


class Authored(BaseModel):
    """What issues, pull requests, comments and reviews have in common."""

    id: int
    html_url: Address
    user: User | None
    body: str
    created_at: AwareDatetime

    @property
    def author(self) -> str:
        return self.user.login if self.user else ""

    @property
    def is_bot(self) -> bool:
        return self.user is not None and self.user.id < 0

    @property
    def post_id(self) -> str:
        return str(self.id)

    def post(self, own_id: int) -> Post:
        own = self.user is not None and self.user.id == own_id
        return Post(
            id=self.post_id, url=self.html_url, author=self.author, body=self.body, created_at=self.created_at, own=own
        )


class Numbered(Authored):
    number: Number
    title: str
    state: Literal["open", "closed"]
    updated_at: AwareDatetime
    closed_at: AwareDatetime | None

    def basics(self, repository: Repository, observed_at: datetime) -> dict[str, Any]:
        """Returns the fields of `Observation`, but for the title and the state."""
        return self.model_dump(include={"created_at", "updated_at", "closed_at"}) | {
            "forge_id": str(self.id),
            "node_id": str(self.id),
            "ref": Ref(repository.full_name, self.number),
            "repo_id": str(repository.id),
            "url": self.html_url,
            "author": self.author,
            "observed_at": observed_at,
        }


class Issue(Numbered):
    """Gitea describes a pull request in this form too, under another id."""

    labels: Annotated[list[Label], null_as_empty]
    pull_request: dict[str, Any] | None = None

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels)

    def observation(self, repository: Repository, observed_at: datetime) -> IssueObservation:
        basics = self.basics(repository, observed_at)
        return IssueObservation(**basics, title=self.title, state=ForgeState(self.state), labels=self.label_names)


class Branch(BaseModel):
    label: str
    """Its name. `ref` is that too, but only until the branch is deleted."""
    sha: Sha
    repo: NamedRepository | None


class PullRequest(Numbered):
    comments: int = 0
    draft: bool
    merged: bool
    mergeable: bool
    merge_base: str
    merge_commit_sha: str | None
    head: Branch
    base: Branch

    @property
    def forge_state(self) -> ForgeState:
        return ForgeState.MERGED if self.merged else ForgeState(self.state)

    @property
    def plain_title(self) -> str:
        """Without the prefix that makes it a draft."""
        return _DRAFT_PREFIXES.sub("", self.title) or self.title

    @property
    def is_behind(self) -> bool:
        return self.merge_base != self.base.sha


class File(BaseModel):
    filename: str
    previous_filename: str | None = None
    status: str
    additions: int
    deletions: int
