"""Issues, and what they share with pull requests."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from tests.fakes.clock import this_second
from tests.fakes.github import webhooks
from tests.fakes.github.ids import large_id, node_id
from tests.fakes.server import change

if TYPE_CHECKING:
    from tests.fakes.github.accounts import Account
    from tests.fakes.github.repository import Repository
    from tests.fakes.github.server import FakeGitHub


@dataclass(eq=False)
class Comment:
    body: str
    author: Account | None
    id: int = field(default_factory=large_id)
    created_at: datetime = field(default_factory=this_second)
    updated_at: datetime = field(default_factory=this_second)


@dataclass(eq=False, kw_only=True, repr=False)
class Item:
    fake: FakeGitHub
    repo: Repository
    number: int
    title: str
    body: str
    author: Account | None
    labels: list[str] = field(default_factory=list)
    assignees: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    state: str = "open"
    id: int = field(default_factory=large_id)
    created_at: datetime = field(default_factory=this_second)
    updated_at: datetime = field(default_factory=this_second)
    closed_at: datetime | None = None

    @property
    def ref(self) -> str:
        return f"{self.repo.full_name}#{self.number}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.ref}>"

    def edit(self, *, title: str | None = None, body: str | None = None, **more: Any) -> None:
        self._update("edited", title=title or self.title, body=self.body if body is None else body, **more)

    @change
    def comment(self, body: str, author: str | None = "ann") -> Comment:
        self.comments.append(Comment(body, self.fake.actor(author)))
        return self.comments[-1]

    def label(self, name: str) -> None:
        self._update("labeled", {"label": {"name": name}}, labels=[*self.labels, name])

    def announce(self, action: str, **details: Any) -> None:
        raise NotImplementedError

    @change
    def _update(self, action: str, details: dict[str, Any] | None = None, **values: Any) -> None:
        vars(self).update(values, updated_at=this_second())
        self.announce(action, **(details or {}))


@dataclass(eq=False, kw_only=True, repr=False)
class Issue(Item):
    state_reason: str | None = None
    parent: Issue | None = None

    @property
    def node_id(self) -> str:
        return node_id("I", self.id)

    @property
    def url(self) -> str:
        return f"{self.repo.url}/issues/{self.number}"

    def close(self, reason: str = "completed") -> None:
        self._update("closed", state="closed", state_reason=reason, closed_at=this_second())

    def reopen(self) -> None:
        self._update("reopened", state="open", state_reason="reopened", closed_at=None)

    @change
    def delete(self) -> None:
        del self.repo.items[self.number]
        self.repo.departed[self.number] = None
        self.announce("deleted")

    @change
    def transfer(self, repo: Repository) -> Issue:
        """Returns the issue in its new home, where it has a new number and new ids."""
        moved = replace(
            self, repo=repo, number=repo.next_number(), id=large_id(), comments=[], updated_at=this_second()
        )
        del self.repo.items[self.number]
        self.repo.departed[self.number] = repo.items[moved.number] = moved
        webhooks.issue_transferred(self, moved)
        moved.announce("opened")
        return moved

    def announce(self, action: str, **details: Any) -> None:
        webhooks.issue(self, action, **details)
