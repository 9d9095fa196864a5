"""What an agent reads on a forge and Compass does not store, in words that belong to no vendor."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from forge.observations import ForgeState

T = TypeVar("T")

LARGEST_REQUEST = 100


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
    """GitHub did not list all of its files, so it may touch `paths` unseen."""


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


def numbered_page(fetch: Callable[[int, str | None], tuple[list[T], str | None]], page: int, size: int) -> Listing[T]:
    """A page of a list that has only cursors. `fetch(count, cursor)` gives items and the cursor that follows them."""
    items: list[T] = []
    cursor = None
    while len(items) < page * size:
        batch, cursor = fetch(min(page * size - len(items), LARGEST_REQUEST), cursor)
        items += batch
        if not (batch and cursor):
            break
    return Listing(items[(page - 1) * size : page * size], cursor is not None)
