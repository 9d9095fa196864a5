"""Linear's teams, workflow states and issues, and what a person can do to them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from tests.fakes.clock import now
from tests.fakes.linear import webhooks
from tests.fakes.server import change

if TYPE_CHECKING:
    from tests.fakes.linear.server import FakeLinear

DEFAULT_WORKFLOW = {
    "Triage": "triage",
    "Backlog": "backlog",
    "Todo": "unstarted",
    "In Progress": "started",
    "In Review": "started",
    "Done": "completed",
    "Canceled": "canceled",
    "Duplicate": "duplicate",
}


def new_id() -> str:
    return str(uuid4())


@dataclass(eq=False)
class State:
    team: Team = field(repr=False)
    name: str
    type: str
    id: str = field(default_factory=new_id)


@dataclass(eq=False)
class Label:
    """Without a team it belongs to the whole workspace."""

    name: str
    team: Team | None = None
    id: str = field(default_factory=new_id)


@dataclass(eq=False)
class User:
    display_name: str
    name: str
    id: str = field(default_factory=new_id)


@dataclass(eq=False)
class Team:
    fake: FakeLinear = field(repr=False)
    key: str
    name: str
    id: str = field(default_factory=new_id)
    states: list[State] = field(default_factory=list, repr=False)
    last_number: int = 0

    @change
    def add_state(self, name: str, type: str) -> State:
        self.states.append(State(self, name, type))
        return self.states[-1]

    def state(self, name: str) -> State:
        return {state.name: state for state in self.states}[name]

    @change
    def create_issue(
        self, title: str = "An issue", *, description: str | None = None, state: str = "Todo", **more: Any
    ) -> Issue:
        issue = Issue(self.fake, self, self.next_number(), title, description, self.state(state), **more)
        vars(issue).update(issue.entering(issue.state))
        self.fake.issues.append(issue)
        webhooks.announce(issue, "create")
        return issue

    def next_number(self) -> int:
        self.last_number += 1
        return self.last_number


@dataclass(eq=False)
class Issue:
    fake: FakeLinear = field(repr=False)
    team: Team
    number: int
    title: str
    description: str | None
    state: State
    id: str = field(default_factory=new_id)
    previous_identifiers: list[str] = field(default_factory=list)
    created_at: datetime = field(default_factory=now)
    updated_at: datetime = field(default_factory=now)
    completed_at: datetime | None = None
    canceled_at: datetime | None = None
    archived_at: datetime | None = None
    trashed: bool | None = None
    creator_id: str | None = None
    assignee: User | None = None
    parent: Issue | None = None
    labels: list[Label] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list, repr=False)
    """Oldest first. Removing one from the list deletes it."""

    @property
    def identifier(self) -> str:
        return f"{self.team.key}-{self.number}"

    @property
    def url(self) -> str:
        slug = "-".join(re.findall(r"[a-z0-9]+", self.title.lower()))
        return f"https://linear.app/{self.fake.url_key}/issue/{self.identifier}/{slug}"

    def edit(self, *, title: str | None = None, description: str | None = None, **more: Any) -> None:
        description = self.description if description is None else description
        self._update(title=title or self.title, description=description, **more)

    def move_to(self, state: str) -> None:
        self._update(**self.entering(self.team.state(state)))

    @change
    def move_to_team(self, team: Team) -> None:
        """The issue gets a new identifier, and the new team's nearest workflow state."""
        same_type = [state for state in team.states if state.type == self.state.type] or team.states
        self._update(
            previous_identifiers=[*self.previous_identifiers, self.identifier],
            team=team,
            number=team.next_number(),
            state=next((state for state in same_type if state.name == self.state.name), same_type[0]),
        )

    @change
    def add_comment(self, body: str, **more: Any) -> Comment:
        self.comments.append(comment := Comment(self, body, **more))
        self.fake.taken_comment_ids.add(comment.id)
        return comment

    def archive(self) -> None:
        self._update(archived_at=now())

    def trash(self) -> None:
        self._update("remove", archived_at=now(), trashed=True)

    def restore(self) -> None:
        self._update(archived_at=None, trashed=None)

    @change
    def delete(self) -> None:
        """Gone for good, as when the trash is emptied."""
        self.fake.issues.remove(self)
        webhooks.announce(self, "remove")

    def entering(self, state: State) -> dict[str, Any]:
        return {
            "state": state,
            "completed_at": now() if state.type == "completed" else None,
            "canceled_at": now() if state.type in ("canceled", "duplicate") else None,
        }

    @change
    def _update(self, action: str = "update", **values: Any) -> None:
        before = webhooks.issue_data(self)
        vars(self).update(values, updated_at=now())
        webhooks.announce(self, action, before)


@dataclass(eq=False)
class Comment:
    issue: Issue = field(repr=False)
    body: str
    id: str = field(default_factory=new_id)
    user_id: str | None = field(default_factory=new_id)
    created_at: datetime = field(default_factory=now)
