"""Reads and writes single issues on Linear, and lists them and their comments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import AwareDatetime

from compass.refs import Ref
from forge.observations import IssueObservation
from forge.providers.errors import NotFoundError
from forge.providers.http import numbered_page
from forge.providers.linear.api import LinearApi
from forge.providers.linear.reader import FINISHED_TYPES, ISSUE_ROW, IssueRow, Team
from forge.providers.replies import CamelShape, Nodes, Page, Reply, dig
from forge.providers.types import Item, ListedIssue, Listing, Post

ROWS = 30
PAGE_INFO = "pageInfo { hasNextPage endCursor }"
LISTED = f"{ISSUE_ROW} creator {{ displayName isMe }} labels(first: 50) {{ nodes {{ name }} }}"
TEAM = "teams(filter: {key: {eq: $team}}, first: 1) { nodes { id key } }"

READ = f"query Issue($id: String!) {{ issue(id: $id) {{ {LISTED} description }} }}"
LIST = f"""
query ListIssues($team: String!, $filter: IssueFilter!, $first: Int!, $after: String) {{
  {TEAM}
  issues(filter: $filter, first: $first, after: $after, orderBy: createdAt) {{ {PAGE_INFO} nodes {{ {LISTED} }} }}
}}
"""
COMMENTS = f"""
query Comments($id: String!, $first: Int!, $after: String) {{
  issue(id: $id) {{
    {ISSUE_ROW}
    comments(first: $first, after: $after, orderBy: createdAt) {{
      {PAGE_INFO} nodes {{ id url body createdAt user {{ displayName isMe }} }}
    }}
  }}
}}
"""
FIND_TEAM = f"query Team($team: String!) {{ {TEAM} }}"
LABELS = """
query Labels($filter: IssueLabelFilter!) { issueLabels(filter: $filter, first: 250) { nodes { id name team { id } } } }
"""
USERS = "query Users($filter: UserFilter!) { users(filter: $filter, first: 2) { nodes { id } } }"
STATUSES = "query Statuses($id: String!) { team(id: $id) { states(first: 250) { nodes { id name type position } } } }"
CREATE = f"""
mutation CreateIssue($input: IssueCreateInput!) {{
  done: issueCreate(input: $input) {{ success issue {{ {ISSUE_ROW} }} }}
}}
"""
UPDATE = f"""
mutation UpdateIssue($id: String!, $input: IssueUpdateInput!) {{
  done: issueUpdate(id: $id, input: $input) {{ success issue {{ {ISSUE_ROW} }} }}
}}
"""


class _User(CamelShape):
    display_name: str
    is_me: bool


class _Named(CamelShape):
    name: str


class _Identified(CamelShape):
    id: str


class _Label(_Identified, _Named):
    team: _Identified | None


class Status(_Identified, _Named):
    type: str
    position: float


class _Comment(_Identified):
    url: str
    body: str
    created_at: AwareDatetime
    user: _User | None


class _Issue(IssueRow):
    creator: _User | None
    labels: Nodes[_Named]
    description: str | None = None

    def listed(self, observed_at: datetime) -> ListedIssue:
        return ListedIssue(
            **self.model_dump(include={"url", "title", "updated_at"}),
            ref=self.identifier,
            author=self.creator.display_name if self.creator else "",
            state=self.observation(observed_at).state,
            tracker_status=self.state.name,
            labels=tuple(label.name for label in self.labels.nodes),
        )


@dataclass(frozen=True)
class Issues:
    api: LinearApi

    def read(self, ref: Ref) -> Item:
        reply = self.api.run(READ, id=str(ref))
        issue = reply.read(_Issue, "data", "issue")
        post = _post(issue, issue.description or "", issue.creator)
        seen, labels = issue.observation(reply.sent_at), issue.listed(reply.sent_at).labels
        return Item(ref=seen.ref, post=post, observation=seen, labels=labels)

    def page(self, team: str, state: str, labels: Sequence[str], page: int) -> Listing[ListedIssue]:
        conditions: list[dict[str, Any]] = [{"team": {"key": {"eq": team}}}]
        conditions += [{"labels": {"some": {"name": {"eqIgnoreCase": label}}}} for label in labels]
        if state != "all":
            conditions.append({"state": {"type": {"nin" if state == "open" else "in": list(FINISHED_TYPES)}}})

        def fetch(count: int, after: str | None) -> tuple[list[ListedIssue], str | None]:
            reply = self.api.run(LIST, team=team, filter={"and": conditions}, first=count, after=after)
            _team(reply, team)
            found = reply.read(Page[_Issue], "data", "issues")
            return [issue.listed(reply.sent_at) for issue in found.nodes], found.next_cursor

        return numbered_page(fetch, page, ROWS)

    def comments(self, ref: Ref, page: int, size: int) -> tuple[Ref, Listing[Post]]:
        """Where the issue is now, and its comments, newest first."""

        def fetch(count: int, after: str | None) -> tuple[list[Post], str | None]:
            nonlocal ref
            reply = self.api.run(COMMENTS, id=str(ref), first=count, after=after)
            ref = Ref.from_stored(reply.read(IssueRow, "data", "issue").identifier)
            found = reply.read(Page[_Comment], "data", "issue", "comments")
            return [_post(comment, comment.body, comment.user) for comment in found.nodes], found.next_cursor

        comments = numbered_page(fetch, page, size)
        return ref, comments

    def team(self, key: str) -> Team:
        return _team(self.api.run(FIND_TEAM, team=key), key)

    def label_ids(self, team_id: str, names: Sequence[str]) -> dict[str, str]:
        """Returns the ids of the team's and the workspace's labels, by name in lower case."""
        reply = self.api.run(LABELS, filter={"or": [{"name": {"eqIgnoreCase": name}} for name in names]})
        labels = reply.read(Nodes[_Label], "data", "issueLabels").nodes
        return {label.name.lower(): label.id for label in labels if label.team is None or label.team.id == team_id}

    def user_ids(self, name: str) -> list[str]:
        """Returns up to two active users with that username, full name or email address."""
        matches = [{field: {"eqIgnoreCase": name}} for field in ("displayName", "name", "email")]
        reply = self.api.run(USERS, filter={"or": matches})
        return [user.id for user in reply.read(Nodes[_Identified], "data", "users").nodes]

    def statuses(self, team_id: str) -> list[Status]:
        statuses = self.api.run(STATUSES, id=team_id).read(Nodes[Status], "data", "team", "states").nodes
        return sorted(statuses, key=lambda status: status.position)

    def create(self, fields: Mapping[str, Any]) -> IssueObservation:
        return _written(self.api.run(CREATE, input=fields))

    def update(self, issue_id: str, fields: Mapping[str, Any]) -> IssueObservation:
        return _written(self.api.run(UPDATE, id=issue_id, input=fields))


def _post(source: _Issue | _Comment, body: str, user: _User | None) -> Post:
    author, own = (user.display_name, user.is_me) if user else ("", False)
    return Post(id=source.id, url=source.url, author=author, body=body, created_at=source.created_at, own=own)


def _team(reply: Reply, key: str) -> Team:
    for team in reply.read(Nodes[Team], "data", "teams").nodes:
        return team
    raise NotFoundError(f"Linear has no team {key} that Compass can see.")


def _written(reply: Reply) -> IssueObservation:
    if dig(reply.json, "data", "done", "success") is not True:
        raise reply.failure("did not confirm the change")
    return reply.read(IssueRow, "data", "done", "issue").observation(reply.sent_at)
