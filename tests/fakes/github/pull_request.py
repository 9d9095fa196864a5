"""A pull request, and what people and machines can do to it.

Checks, thread resolution and new conflicts leave `updated_at` alone, as they do on GitHub.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from tests.fakes.clock import this_second
from tests.fakes.github import webhooks
from tests.fakes.github.checks import CheckRun, Commit, Status
from tests.fakes.github.ids import large_id, node_id
from tests.fakes.github.issue import Issue, Item
from tests.fakes.github.reviews import Review, Thread
from tests.fakes.github.rules import Rule
from tests.fakes.server import change

if TYPE_CHECKING:
    from tests.fakes.github.accounts import Account
    from tests.fakes.github.repository import Repository

# The timeline and the webhook have different words for the same reason.
WEBHOOK_DEQUEUE_REASONS = {
    "merged": "MERGE",
    "manual": "MANUAL",
    "failed_checks": "CI_FAILURE",
    "checks_timed_out": "CI_TIMEOUT",
    "merge_conflict": "MERGE_CONFLICT",
    "queue_cleared": "QUEUE_CLEARED",
}
MOST_FILES = 3000
ENDS_APPROVALS = ("HeadRefForcePushedEvent", "ReviewDismissedEvent")


def _after(moments: Iterable[datetime]) -> datetime:
    """People take over a second between a review and a push. A test takes less, and its order must still show."""
    return max([this_second(), *(moment + timedelta(seconds=1) for moment in moments)])


@dataclass(eq=False)
class Event:
    """A timeline item. `kind` and the keys of `details` are GraphQL's names."""

    kind: str
    actor: Account | None
    details: dict[str, Any]
    id: int = field(default_factory=large_id)
    created_at: datetime = field(default_factory=this_second)


@dataclass(eq=False)
class QueueEntry:
    """`commit` is the merge group's own commit, never the head of the pull request."""

    enqueuer: Account
    state: str = "queued"
    commit: Commit | None = None
    id: int = field(default_factory=large_id)
    enqueued_at: datetime = field(default_factory=this_second)


@dataclass(eq=False)
class File:
    path: str
    status: str = "modified"
    previous_path: str | None = None


@dataclass(eq=False)
class Stack:
    number: int
    base: str
    pull_requests: list[PullRequest]
    id: int = field(default_factory=large_id)


@dataclass(eq=False, kw_only=True, repr=False)
class PullRequest(Item):
    head: str
    base: str
    head_repo: Repository | None
    commits: list[Commit]
    draft: bool
    closes: list[Issue]
    issue_id: int = field(default_factory=large_id)
    merged_at: datetime | None = None
    conflicting: bool = False
    merge_state_override: str | None = None
    rules_met: set[str] = field(default_factory=set)
    unknown_reads: int = 0
    reviews: list[Review] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    timeline: list[Event] = field(default_factory=list)
    queue_entry: QueueEntry | None = None
    stack: Stack | None = None
    files: list[File] = field(default_factory=list)
    former_heads: list[Commit] = field(default_factory=list)
    merged_by: tuple[str, str] | None = None
    """The login and the method, if it was merged through the API."""

    @property
    def node_id(self) -> str:
        return node_id("PR", self.id)

    @property
    def url(self) -> str:
        return f"{self.repo.url}/pull/{self.number}"

    @property
    def head_commit(self) -> Commit:
        return self.commits[-1]

    @property
    def head_sha(self) -> str:
        return self.head_commit.sha

    @property
    def rules(self) -> list[Rule]:
        return self.repo.rules_for(self.stack.base if self.stack else self.base)

    @property
    def listed_files(self) -> list[File]:
        return self.files[:MOST_FILES]

    def touch(self, *paths: str) -> None:
        self.files += map(File, paths)

    def mark_ready(self) -> None:
        self._update("ready_for_review", draft=False)

    def convert_to_draft(self) -> None:
        self._update("converted_to_draft", draft=True)

    def retarget(self, base: str) -> None:
        self._update("edited", base=base)

    @change
    def push(self, *, force: bool = False, rewrite_reviews: bool = False, commit: Commit | None = None) -> str:
        """Returns the new head. After a rebase GitHub can claim that old reviews were of it: `rewrite_reviews`."""
        before, after = self.head_commit, commit or self.repo.new_commit()
        self.dequeue("manual")
        if force:
            self._record("HeadRefForcePushedEvent", self.author, beforeCommit=before, afterCommit=after)
            self.timeline[-1].created_at = _after(review.created_at for review in self.reviews)
        for review in self.reviews:
            if rewrite_reviews and review.commit is before:
                review.commit = after
        if self.head_repo is self.repo:
            self.repo.push(self.head, after, force=force)
        commits = [after] if force else [*self.commits, after]
        self._update("synchronize", {"before": before.sha, "after": after.sha}, commits=commits, conflicting=False)
        return after.sha

    def write(self, files: dict[str, str | None], *, base: dict[str, str] | None = None, message: str = "Work") -> str:
        """Pushes a commit that changes these files. With `base`, the branch is rebased on a base that has those."""
        before, commit = self.head_commit, self.repo.new_commit()
        commit.message, commit.base_files = message, before.base_files | (base or {})
        commit.files = {path: text for path, text in (before.files | (base or {}) | files).items() if text is not None}
        self.files = [File(path) for path in commit.changed_paths]
        self.former_heads.append(before)
        return self.push(commit=commit, force=base is not None)

    def check(self, name: str, result: str = "success", **source: str) -> CheckRun:
        return self.head_commit.check(name, result, **source)

    def status(self, context: str, state: str = "success") -> Status:
        return self.head_commit.status(context, state)

    @change
    def review(self, author: str | None, state: str = "approved", *, body: str = "", can_push: bool = True) -> Review:
        review = Review(self, self.fake.actor(author), state, body, self.head_commit, can_push)
        review.can_push = can_push and author not in self.repo.readers
        review.created_at = _after(event.created_at for event in self.timeline if event.kind in ENDS_APPROVALS)
        self.reviews.append(review)
        if review.submitted_at:
            self.updated_at = this_second()
            webhooks.review(review, "submitted")
        return review

    @change
    def dismiss(self, review: Review, *, by: str = "lead", matched: bool = True) -> None:
        """With `matched=False` the timeline event does not say which review was dismissed."""
        self._record(
            "ReviewDismissedEvent",
            self.fake.actor(by),
            review=review if matched else None,
            previousReviewState=review.state.upper(),
            dismissalMessage="No longer applies",
        )
        self.timeline[-1].created_at = _after(each.created_at for each in self.reviews)
        review.state, self.updated_at = "dismissed", this_second()
        webhooks.review(review, "dismissed")

    @change
    def add_thread(self, author: str | None = "ann", body: str = "Why this way?", *, path: str = "app.py") -> Thread:
        self.threads.append(Thread(self.fake, self, path))
        self.threads[-1].reply(author, body)
        return self.threads[-1]

    @change
    def conflict(self) -> None:
        """The base branch moves on. Only its `push` webhook tells of that, and the next `push()` here cures it."""
        self.conflicting = True
        self.repo.push(self.base)

    def compute_mergeability(self, reads: int = 1) -> None:
        """The next `reads` requests that ask about merging are told UNKNOWN."""
        self.unknown_reads = reads

    @change
    def enqueue(self, state: str = "queued", *, by: str = "lead") -> QueueEntry:
        """Joins GitHub's merge queue. Called again, it moves the entry to `state`, which sends no webhook."""
        if self.queue_entry is None:
            self.queue_entry = QueueEntry(self.fake.account(by))
            self._record("AddedToMergeQueueEvent", self.queue_entry.enqueuer, enqueuer=self.queue_entry.enqueuer)
            self._update("enqueued")
        self.queue_entry.state = state
        if state != "queued":
            self.queue_entry.commit = self.queue_entry.commit or self.repo.new_commit()
        return self.queue_entry

    @change
    def dequeue(self, reason: str | None = "manual") -> None:
        if (entry := self.queue_entry) is None:
            return
        actor = entry.enqueuer if reason == "manual" else self.fake.account("github-merge-queue[bot]")
        self._record(
            "RemovedFromMergeQueueEvent", actor, reason=reason, beforeCommit=entry.commit, enqueuer=entry.enqueuer
        )
        word = WEBHOOK_DEQUEUE_REASONS.get(reason, "UNKNOWN_REMOVAL_REASON")
        self._update("dequeued", {"reason": word}, queue_entry=None)

    @change
    def merge(self) -> None:
        self.dequeue("merged")
        self._update("closed", state="closed", closed_at=this_second(), merged_at=this_second())
        self.repo.push(self.base)
        for issue in self.closes:
            if issue.state == "open" and self.base == self.repo.default_branch:
                issue.close()

    @change
    def close(self) -> None:
        self.dequeue("manual")
        self._update("closed", state="closed", closed_at=this_second())

    def reopen(self) -> None:
        self._update("reopened", state="open", closed_at=None)

    def announce(self, action: str, **details: Any) -> None:
        webhooks.pull_request(self, action, **details)

    def _record(self, kind: str, actor: Account | None, **details: Any) -> None:
        self.timeline.append(Event(kind, actor, details))
