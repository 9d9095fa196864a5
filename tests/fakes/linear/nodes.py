"""Linear's world as GraphQL objects."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from tests.fakes.graph.executor import Node
from tests.fakes.graph.relay import connection
from tests.fakes.linear.errors import not_found
from tests.fakes.linear.filters import passes
from tests.fakes.linear.limits import DEFAULT_PAGE
from tests.fakes.linear.webhooks import issue_scalars
from tests.fakes.linear.world import Issue, State, Team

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
        "issue": partial(_find_issue, linear),
        "issues": partial(_issues, linear.issues),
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
    }


def _find_team(linear: FakeLinear, id: str) -> Node:
    for team in linear.teams:
        if id in (team.id, team.key):
            return team_node(team)
    raise not_found("Team")


def _find_issue(linear: FakeLinear, id: str) -> Node:
    for issue in linear.issues:
        if id == issue.id or id.upper() in (issue.identifier, *issue.previous_identifiers):
            return issue_node(issue)
    raise not_found("Issue")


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
