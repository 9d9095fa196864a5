"""Linear's world as GraphQL objects."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from tests.fakes.clock import iso_millis
from tests.fakes.graph.executor import Node
from tests.fakes.graph.relay import connection
from tests.fakes.linear.errors import not_found
from tests.fakes.linear.filters import passes
from tests.fakes.linear.limits import DEFAULT_PAGE
from tests.fakes.linear.webhooks import issue_scalars
from tests.fakes.linear.world import Comment, Issue, Label, State, Team, User

if TYPE_CHECKING:
    from tests.fakes.linear.server import FakeLinear


def query(linear: FakeLinear, *, as_app: bool) -> Node:
    organization = {
        "__typename": "Organization",
        "id": linear.organization_id,
        "name": linear.organization_name,
        "urlKey": linear.url_key,
    }
    name = "Compass" if as_app else "Operator"
    viewer = {
        "__typename": "User",
        "id": linear.app_user_id if as_app else linear.user_id,
        "name": name,
        "displayName": name.lower(),
        "email": f"{name.lower()}@example.com",
        "app": as_app,
        "organization": organization,
    }
    return {
        "__typename": "Query",
        "viewer": viewer,
        "organization": organization,
        "team": partial(_find_team, linear),
        "teams": partial(_filtered, "Team", linear.teams, team_node),
        "issue": lambda id: issue_node(find_issue(linear, id)),
        "comment": lambda id: comment_node(find_comment(linear, id)),
        "issues": partial(_issues, linear.issues),
        "issueLabels": partial(_filtered, "IssueLabel", linear.labels, _label_node),
        "users": partial(_filtered, "User", linear.users, _member_node),
    }


def team_node(team: Team) -> Node:
    return {
        "__typename": "Team",
        "id": team.id,
        "key": team.key,
        "name": team.name,
        "states": partial(_filtered, "WorkflowState", team.states, state_node),
        "issues": lambda **arguments: _issues([i for i in team.fake.issues if i.team is team], **arguments),
    }


def state_node(state: State) -> Node:
    return {
        "__typename": "WorkflowState",
        "id": state.id,
        "name": state.name,
        "type": state.type,
        "position": state.team.states.index(state),
        "team": partial(team_node, state.team),
    }


def issue_node(issue: Issue) -> Node:
    return {
        "__typename": "Issue",
        **issue_scalars(issue),
        "state": partial(state_node, issue.state),
        "team": partial(team_node, issue.team),
        "creator": _user_node(issue.fake, issue.creator_id),
        "labels": partial(_filtered, "IssueLabel", issue.labels, _label_node),
        "comments": partial(_comments, issue),
    }


def comment_node(comment: Comment) -> Node:
    return {
        "__typename": "Comment",
        "id": comment.id,
        "body": comment.body,
        "url": f"{comment.issue.url}#comment-{comment.id[:8]}",
        "createdAt": iso_millis(comment.created_at),
        "user": _user_node(comment.issue.fake, comment.user_id),
        "issue": partial(issue_node, comment.issue),
    }


def _comments(issue: Issue, orderBy: str = "createdAt", **paging: Any) -> Node:
    return _filtered("Comment", issue.comments, comment_node, descending=True, **paging)


def _label_node(label: Label) -> Node:
    team = label.team and partial(team_node, label.team)
    return {"__typename": "IssueLabel", "id": label.id, "name": label.name, "team": team}


def _member_node(user: User) -> Node:
    names = {"displayName": user.display_name, "name": user.name, "email": f"{user.display_name}@example.com"}
    return {"__typename": "User", "id": user.id, **names}


def _user_node(linear: FakeLinear, id: str | None) -> Node | None:
    name = {linear.app_user_id: "compass", linear.user_id: "operator"}.get(id, "ann")
    return id and {"__typename": "User", "id": id, "displayName": name, "isMe": id == linear.caller}


def _find_team(linear: FakeLinear, id: str) -> Node:
    for team in linear.teams:
        if id in (team.id, team.key):
            return team_node(team)
    raise not_found("Team")


def find_issue(linear: FakeLinear, id: str) -> Issue:
    for issue in linear.issues:
        if id == issue.id or id.upper() in (issue.identifier, *issue.previous_identifiers):
            return issue
    raise not_found("Issue")


def find_comment(linear: FakeLinear, id: str) -> Comment:
    for comment in (each for issue in linear.issues for each in issue.comments):
        if comment.id == id:
            return comment
    raise not_found("Comment")


def _issues(issues: list[Issue], includeArchived: bool = False, orderBy: str = "createdAt", **arguments: Any) -> Node:
    attribute = {"createdAt": "created_at", "updatedAt": "updated_at"}[orderBy]
    return _filtered(
        "Issue",
        [issue for issue in issues if includeArchived or not issue.archived_at],
        issue_node,
        sort_key=lambda issue: [getattr(issue, attribute).timestamp(), issue.number, issue.id],
        descending=True,
        **arguments,
    )


def _filtered(
    kind: str, items: Iterable[Any], render: Any, filter: Any = None, includeArchived: bool = False, **paging: Any
) -> Node:
    if "last" not in paging:
        paging.setdefault("first", DEFAULT_PAGE)
    page = connection(kind, [item for item in items if passes(render(item), filter)], render, **paging)
    del page["totalCount"]
    return page
