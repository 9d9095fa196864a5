"""A repository: its branches, rules, issues and pull requests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tests.fakes.clock import this_second
from tests.fakes.github import webhooks
from tests.fakes.github.checks import Commit
from tests.fakes.github.ids import node_id, small_id
from tests.fakes.github.issue import Issue
from tests.fakes.github.pull_request import PullRequest, Stack
from tests.fakes.github.rules import Rule
from tests.fakes.server import change

if TYPE_CHECKING:
    from tests.fakes.github.accounts import Account
    from tests.fakes.github.server import FakeGitHub

Source = Literal["ruleset", "protection"]


@dataclass(eq=False, repr=False)
class Repository:
    """`departed` maps the number of a transferred issue to its successor, and of a deleted one to None."""

    fake: FakeGitHub
    owner: Account
    name: str
    default_branch: str
    id: int = field(default_factory=small_id)
    created_at: datetime = field(default_factory=this_second)
    archived: bool = False
    former_names: list[str] = field(default_factory=list)
    branches: dict[str, Commit] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)
    items: dict[int, Issue | PullRequest] = field(default_factory=dict)
    departed: dict[int, Issue | None] = field(default_factory=dict)
    assignable: list[str] = field(default_factory=lambda: ["ann", "bob"])
    readers: set[str] = field(default_factory=set)
    """The logins that cannot push."""
    takes_triage: bool = True
    """Without push access, labels and assignees are dropped in silence."""
    merge_methods: tuple[str, ...] = ("squash", "merge")
    has_merge_queue: bool = False
    admins: Sequence[str] = ()
    """Those whom classic branch protection does not hold."""
    last_number: int = 0
    git_dir: Path | None = None

    def __post_init__(self) -> None:
        self.branch(self.default_branch)

    def __repr__(self) -> str:
        return f"<Repository {self.full_name}>"

    @property
    def node_id(self) -> str:
        return node_id("R", self.id)

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    @property
    def url(self) -> str:
        return f"{self.fake.web_url}/{self.full_name}"

    @property
    def pull_requests(self) -> list[PullRequest]:
        return [item for item in self.items.values() if isinstance(item, PullRequest)]

    @property
    def issues(self) -> list[Issue]:
        return [item for item in self.items.values() if isinstance(item, Issue)]

    def admit(self, login: str, permission: str) -> None:
        self.readers = self.readers | {login} if permission == "read" else self.readers - {login}

    @change
    def open_pull_request(
        self,
        title: str = "A change",
        *,
        body: str = "",
        head: str | None = None,
        base: str | None = None,
        draft: bool = False,
        fork: bool = False,
        author: str | None = "dev",
        closes: Sequence[Issue] = (),
    ) -> PullRequest:
        """Two pull requests from one `head` branch share its commit, and so its checks."""
        number = self.next_number()
        head, base = head or f"change-{number}", base or self.default_branch
        self.branch(base)
        pr = self.items[number] = PullRequest(
            fake=self.fake,
            repo=self,
            number=number,
            title=title,
            body=body,
            author=self.fake.actor(author),
            head=head,
            base=base,
            head_repo=self._fork() if fork else self,
            commits=[self.new_commit() if fork else self.branch(head)],
            draft=draft,
            closes=list(closes),
        )
        pr.announce("opened")
        return pr

    @change
    def open_issue(
        self, title: str = "A problem", *, body: str = "", labels: Sequence[str] = (), author: str | None = "dev"
    ) -> Issue:
        number = self.next_number()
        issue = self.items[number] = Issue(
            fake=self.fake,
            repo=self,
            number=number,
            title=title,
            body=body,
            author=self.fake.actor(author),
            labels=list(labels),
        )
        issue.announce("opened")
        return issue

    @change
    def stack(self, *pull_requests: PullRequest) -> Stack:
        """Makes one of GitHub's native stacks, bottom first."""
        stack = Stack(self.next_number(), pull_requests[0].base, list(pull_requests))
        for pr in pull_requests:
            pr.stack = stack
            pr.announce("stacked")
        return stack

    @change
    def require_checks(self, branch: str, *names: str, source: Source = "ruleset", app: str | None = None) -> None:
        """Each call with `source="ruleset"` adds one ruleset. With `app`, no other app's run counts."""
        self.branch(branch)
        self.rules.append(Rule(branch, source, checks=dict.fromkeys(names, app and self.fake.app_id(app))))

    @change
    def require_approvals(
        self, branch: str, count: int = 1, *, source: Source = "ruleset", code_owners: Sequence[str] = ()
    ) -> None:
        self.branch(branch)
        self.rules.append(Rule(branch, source, approvals=count, code_owners=code_owners))

    @change
    def require(self, branch: str, rule_type: str, *, source: Source = "ruleset") -> None:
        self.branch(branch)
        self.rules.append(Rule(branch, source, other=rule_type))

    def rules_for(self, branch: str, source: Source | None = None) -> list[Rule]:
        return [rule for rule in self.rules if rule.branch == branch and source in (None, rule.source)]

    @change
    def push(self, branch: str, commit: Commit | None = None, *, force: bool = False) -> None:
        before = self.branch(branch)
        self.branches[branch] = commit or self.new_commit()
        webhooks.push(self, branch, before.sha, force=force)

    @change
    def rename(self, name: str) -> None:
        self.former_names.append(self.full_name)
        before, self.name = self.name, name
        webhooks.repository(self, "renamed", changes={"repository": {"name": {"from": before}}})

    @change
    def transfer(self, owner: str) -> None:
        """The App does not come along: the new owner has an installation only if it had one already."""
        self.former_names.append(self.full_name)
        before, self.owner = self.owner, self.fake.account(owner, "Organization")
        webhooks.repository_transferred(self, before)

    @change
    def archive(self) -> None:
        self.archived = True
        webhooks.repository(self, "archived")

    @change
    def delete(self) -> None:
        self.fake.repos.remove(self)
        webhooks.repository(self, "deleted")

    def branch(self, name: str) -> Commit:
        """The tip of the branch, which is created when first named."""
        return self.branches.setdefault(name, self.new_commit())

    def new_commit(self) -> Commit:
        return Commit(self.fake, self)

    def next_number(self) -> int:
        self.last_number += 1
        return self.last_number

    def _fork(self) -> Repository:
        self.fake.account("outsider")
        name = f"outsider/{self.name}"
        return self.fake.find_repo(name) or self.fake.add_repo(name, installed=False)
