"""Reviews and review threads."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from tests.fakes.clock import this_second
from tests.fakes.github import webhooks
from tests.fakes.github.ids import large_id, node_id
from tests.fakes.server import change

if TYPE_CHECKING:
    from tests.fakes.github.accounts import Account
    from tests.fakes.github.checks import Commit
    from tests.fakes.github.pull_request import PullRequest
    from tests.fakes.github.server import FakeGitHub


@dataclass(eq=False)
class Review:
    """`commit` is None once GitHub has collected it, and `author` once the account is deleted."""

    pr: PullRequest = field(repr=False)
    author: Account | None
    state: str
    body: str
    commit: Commit | None
    can_push: bool
    id: int = field(default_factory=large_id)
    created_at: datetime = field(default_factory=this_second)
    comments: list[tuple[Thread, ThreadComment]] = field(default_factory=list)

    @property
    def node_id(self) -> str:
        return node_id("PRR", self.id)

    @property
    def submitted_at(self) -> datetime | None:
        return None if self.state == "pending" else self.created_at

    @property
    def url(self) -> str:
        return f"{self.pr.url}#pullrequestreview-{self.id}"


@dataclass(eq=False)
class ThreadComment:
    author: Account | None
    body: str
    pending: bool = False
    id: int = field(default_factory=large_id)
    created_at: datetime = field(default_factory=this_second)

    @property
    def node_id(self) -> str:
        return node_id("PRRC", self.id)


@dataclass(eq=False)
class Thread:
    fake: FakeGitHub = field(repr=False)
    pr: PullRequest = field(repr=False)
    path: str
    comments: list[ThreadComment] = field(default_factory=list)
    resolved: bool = False
    resolved_by: Account | None = None
    outdated: bool = False
    line: int = 1
    side: str = "RIGHT"
    id: int = field(default_factory=large_id)

    @property
    def node_id(self) -> str:
        return node_id("PRRT", self.id)

    @change
    def reply(self, author: str | None, body: str) -> ThreadComment:
        """Each comment arrives inside a review of its own that gives no verdict, or joins its author's pending one."""
        actor = self.fake.actor(author)
        pending = next((each for each in self.pr.reviews if each.state == "pending" and each.author is actor), None)
        self.comments.append(ThreadComment(actor, body, pending is not None))
        (pending or self.pr.review(author, "commented")).comments.append((self, self.comments[-1]))
        return self.comments[-1]

    @change
    def resolve(self, by: str | None = "dev") -> None:
        self.resolved, self.resolved_by = True, self.fake.actor(by)
        webhooks.thread(self, "resolved")
