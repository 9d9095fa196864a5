"""Prices, checks and runs one GraphQL request."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tests.fakes.budget import Budget
from tests.fakes.clock import iso_seconds
from tests.fakes.github import limits
from tests.fakes.github.auth import authenticate_token
from tests.fakes.github.graphql.mutations import mutation
from tests.fakes.github.graphql.nodes import query
from tests.fakes.github.graphql.viewer import Viewer
from tests.fakes.graph.executor import Node, execute
from tests.fakes.graph.operation import Field, Operation, QueryError, descendants
from tests.fakes.wire import Reply, Request, json_reply

if TYPE_CHECKING:
    from tests.fakes.github.server import FakeGitHub

ROOTS = {"query": query, "mutation": mutation}
ITEMS = {"Issue", "PullRequest"}
CHECKS = {"CheckRun", "StatusContext"}
COMMENTS = ITEMS | {"PullRequestReview", "PullRequestReviewComment"}
EVENTS = {"HeadRefForcePushedEvent", "ReviewDismissedEvent", "AddedToMergeQueueEvent", "RemovedFromMergeQueueEvent"}
ABSTRACT_TYPES = {
    "Actor": {"User", "Bot", "Organization"},
    "RepositoryOwner": {"User", "Organization"},
    "RepositoryInfo": {"Repository"},
    "GitObject": {"Commit"},
    "IssueOrPullRequest": ITEMS,
    "Closable": ITEMS,
    "Labelable": ITEMS,
    "Comment": COMMENTS,
    "RepositoryNode": COMMENTS,
    "UniformResourceLocatable": ITEMS | {"Repository", "User", "Bot", "Organization"},
    "RequirableByPullRequest": CHECKS,
    "StatusCheckRollupContext": CHECKS,
    "PullRequestTimelineItems": EVENTS,
}


def answer(github: FakeGitHub, request: Request) -> Reply:
    token = authenticate_token(github, request)
    budget = token.budgets["graphql"]
    try:
        operation = Operation(request)
        _refuse_absent_fields(github, operation.fields)
        limits.check_size(operation.fields)
        if not budget.spend(limits.cost(operation.fields)):
            return limits.limited(budget, "graphql")
        root = ROOTS[operation.kind](Viewer(github, token)) | {"rateLimit": _rate_limit(budget, operation.fields)}
        result = execute(operation.fields, root, ABSTRACT_TYPES, github.failing_fields)
    except QueryError as error:
        result = {"errors": [error.entry]}
    return json_reply(result, 200, limits.budget_headers(budget, "graphql"))


def _refuse_absent_fields(github: FakeGitHub, fields: list[Field]) -> None:
    for field in descendants(fields):
        if field.name in github.absent_fields:
            extensions = {"code": "undefinedField", "fieldName": field.name}
            raise QueryError(f"Field '{field.name}' doesn't exist on this type", extensions=extensions)


def _rate_limit(budget: Budget, fields: list[Field]) -> Node:
    return {
        "__typename": "RateLimit",
        "cost": limits.cost(fields),
        "nodeCount": limits.node_count(fields),
        "limit": budget.limit,
        "used": budget.used,
        "remaining": budget.remaining,
        "resetAt": iso_seconds(budget.resets_at),
    }
