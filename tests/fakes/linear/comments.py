"""Linear with comments on its issues."""

from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from tests.fakes.graph.executor import Node, execute
from tests.fakes.graph.operation import Operation, QueryError
from tests.fakes.linear import limits, nodes
from tests.fakes.linear.errors import invalid_input, not_found
from tests.fakes.linear.server import FakeLinear, _authenticate
from tests.fakes.linear.world import Issue, new_id
from tests.fakes.wire import Reply, Request, json_reply


@dataclass(eq=False)
class Comment:
    id: str
    issue: Issue
    body: str


class CommentingLinear(FakeLinear):
    """The id of a deleted comment stays taken."""

    def __init__(self) -> None:
        super().__init__()
        self._comments: dict[Issue, list[Comment]] = {}
        self._taken: set[str] = set()

    def comments(self, issue: Issue) -> list[Comment]:
        """Oldest first. Removing one from the list deletes it."""
        return self._comments.setdefault(issue, [])

    def handle(self, request: Request) -> Reply:
        if "comment" not in (request.document or ""):
            return super().handle(request)
        _authenticate(self, request.headers["Authorization"])
        if not self.budget.spend(1):
            return limits.limited(self.budget)
        operation = Operation(request)
        roots = {
            "query": {"__typename": "Query", "comment": lambda id: _node(self._find(id))},
            "mutation": {
                "__typename": "Mutation",
                "commentCreate": self._create,
                "commentUpdate": self._update,
                "commentDelete": self._delete,
            },
        }
        try:
            result = execute(operation.fields, roots[operation.kind], {})
        except QueryError as failure:
            result = {"data": None, "errors": [failure.entry]}
        return json_reply(result, 200, limits.budget_headers(self.budget))

    def _create(self, input: dict[str, Any]) -> Node:
        id = input.get("id") or new_id()
        if UUID(id).version != 4:
            raise invalid_input("Argument Validation Error", "id must be a UUID.")
        issue = next((each for each in self.issues if input["issueId"] in (each.id, each.identifier)), None)
        if issue is None or issue.archived_at:
            raise not_found("Issue")
        if id in self._taken:
            raise invalid_input("conflict on insert of Comment", f"Entity Comment with id {id} already exists.")
        self._taken.add(id)
        self.comments(issue).append(Comment(id, issue, input["body"]))
        return _payload(self.comments(issue)[-1])

    def _update(self, id: str, input: dict[str, Any]) -> Node:
        comment = self._find(id)
        if comment.issue.archived_at:
            raise not_found("Issue")
        comment.body = input["body"]
        return _payload(comment)

    def _delete(self, id: str) -> Node:
        comment = self._find(id)
        self.comments(comment.issue).remove(comment)
        return {"__typename": "DeletePayload", "success": True}

    def _find(self, id: str) -> Comment:
        for comment in (each for thread in self._comments.values() for each in thread):
            if comment.id == id:
                return comment
        raise not_found("Comment")


def _node(comment: Comment) -> Node:
    return {
        "__typename": "Comment",
        "id": comment.id,
        "body": comment.body,
        "url": f"{comment.issue.url}#comment-{comment.id[:8]}",
        "issue": partial(nodes.issue_node, comment.issue),
    }


def _payload(comment: Comment) -> Node:
    return {"__typename": "CommentPayload", "success": True, "comment": _node(comment)}
