"""The code of one pull request: its head, its diff and its commits, and merging it. `CodeHost.code_of` gives one."""

from base64 import b64decode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Protocol

from pydantic import BaseModel, Field

from compass.core.schemas import Choice
from compass.refs import Ref
from forge.observations import ForgeState
from forge.providers.errors import PermanentError

LARGEST_DIFF_BYTES = 8 * 2**20

Sha = Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")]


class MergeMethod(Choice):
    MERGE = "merge"
    SQUASH = "squash"
    REBASE = "rebase"
    REBASE_MERGE = "rebase_merge"
    """Gitea only: a rebase, and then a merge commit."""
    FAST_FORWARD_ONLY = "fast_forward_only"
    """Gitea only."""


def allowed_methods(allowed: Mapping[MergeMethod, bool], default: str) -> tuple[MergeMethod, ...]:
    """For `Head.methods`."""
    return tuple(sorted(filter(allowed.get, allowed), key=lambda method: method != default.replace("-", "_")))


class HeadMovedError(PermanentError):
    """The forge refused a merge because the pull request has another head by now."""


@dataclass(frozen=True, kw_only=True)
class Head:
    """Where a pull request stood at one moment."""

    ref: Ref
    url: str
    sha: str
    base_branch: str
    state: ForgeState
    own: bool
    """The client's own identity opened it."""
    methods: tuple[MergeMethod, ...]
    """Those that the repository allows, its default first."""
    has_queue: bool = False
    """The forge's own queue merges into the base."""
    queued: bool = False
    blocked: bool | None = False
    """A rule forbids the merge, and yet the forge would let an administrator through. None until it has decided."""


class Commit(NamedTuple):
    sha: str
    subject: str


class RawDiff(NamedTuple):
    text: str
    """As `git diff` prints it."""
    cut: bool
    """More files follow."""

    @classmethod
    def of(cls, body: bytes, *, cut: bool = False) -> "RawDiff":
        """Takes a reply of `LARGEST_DIFF_BYTES` at most. `diffs.parse` lists a file that breaks off without hunks."""
        return cls(body.decode(errors="replace"), cut or len(body) >= LARGEST_DIFF_BYTES)


class TreeEntry(BaseModel, frozen=True):
    """A file, folder or submodule, in the form that git's own data has on every forge."""

    path: str
    mode: str
    type: str
    sha: Sha
    size: int = 0


class Blob(BaseModel):
    content: str | None

    @property
    def data(self) -> bytes:
        return b64decode(self.content or "")


class Code(Protocol):
    @property
    def head(self) -> Head: ...

    def diff(self) -> RawDiff:
        """Returns the changes of exactly `head`, or raises `RetryableError` if a push is under way."""

    def commits(self) -> list[Commit]:
        """Oldest first."""

    def paths_at(self, commit: str) -> set[str]:
        """Returns the files that it changed when `commit` was its head."""

    def folder(self, sha: str) -> list[TreeEntry]:
        """Lists a tree, or the top folder of a commit."""

    def file(self, sha: str) -> bytes: ...

    def merge(self, method: MergeMethod) -> None:
        """Merges `head`. The forge itself must refuse any other, which raises `HeadMovedError`."""

    def enqueue(self) -> None:
        """Like `merge`, where `head.has_queue`."""
