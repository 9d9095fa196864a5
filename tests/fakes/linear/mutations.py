"""Creating and changing issues and their comments."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import UUID

from tests.fakes.graph.executor import Node
from tests.fakes.linear.errors import invalid_input, not_found
from tests.fakes.linear.nodes import comment_node, find_comment, find_issue, issue_node
from tests.fakes.linear.world import Comment, Issue, new_id

if TYPE_CHECKING:
    from tests.fakes.linear.server import FakeLinear


def root(linear: FakeLinear) -> Node:
    return {
        "__typename": "Mutation",
        "issueCreate": partial(_create, linear),
        "issueUpdate": partial(_update, linear),
        "commentCreate": partial(_create_comment, linear),
        "commentUpdate": partial(_update_comment, linear),
        "commentDelete": partial(_delete_comment, linear),
    }


def _create(linear: FakeLinear, input: dict[str, Any]) -> Node:
    if any(issue.id == input["id"] for issue in linear.issues):
        raise invalid_input("conflict on insert of Issue", f"Entity Issue with id {input['id']} already exists.")
    team = _with_id("Team", linear.teams, input["teamId"])
    given = {"id": input["id"], "description": input["description"], **_relations(linear, input)}
    return _payload(team.create_issue(input["title"], state="Backlog", creator_id=linear.caller, **given))


def _update(linear: FakeLinear, id: str, input: dict[str, Any]) -> Node:
    issue = _writable(find_issue(linear, id))
    if "stateId" in input:
        issue.move_to(_with_id("WorkflowState", issue.team.states, input["stateId"]).name)
    issue.edit(title=input.get("title"), description=input.get("description"), **_relations(linear, input))
    return _payload(issue)


def _relations(linear: FakeLinear, input: dict[str, Any]) -> dict[str, Any]:
    """A member that is left out changes nothing, and a null clears it."""
    finders = {
        "labelIds": ("labels", lambda ids: [_with_id("IssueLabel", linear.labels, id) for id in ids]),
        "assigneeId": ("assignee", lambda id: id and _with_id("User", linear.users, id)),
        "parentId": ("parent", lambda id: id and find_issue(linear, id)),
    }
    return {name: find(input[member]) for member, (name, find) in finders.items() if member in input}


def _create_comment(linear: FakeLinear, input: dict[str, Any]) -> Node:
    id = input.get("id") or new_id()
    if UUID(id).version != 4:
        raise invalid_input("Argument Validation Error", "id must be a UUID.")
    issue = _writable(find_issue(linear, input["issueId"]))
    if id in linear.taken_comment_ids:
        raise invalid_input("conflict on insert of Comment", f"Entity Comment with id {id} already exists.")
    return _comment_payload(issue.add_comment(input["body"], id=id, user_id=linear.caller))


def _update_comment(linear: FakeLinear, id: str, input: dict[str, Any]) -> Node:
    comment = find_comment(linear, id)
    _writable(comment.issue)
    comment.body = input["body"]
    return _comment_payload(comment)


def _delete_comment(linear: FakeLinear, id: str) -> Node:
    comment = find_comment(linear, id)
    _writable(comment.issue).comments.remove(comment)
    return {"__typename": "DeletePayload", "success": True}


def _writable(issue: Issue) -> Issue:
    if issue.archived_at:
        raise not_found("Issue")
    return issue


def _with_id(entity: str, among: list[Any], id: str) -> Any:
    for each in among:
        if each.id == id:
            return each
    raise not_found(entity)


def _payload(issue: Issue) -> Node:
    return {"__typename": "IssuePayload", "success": True, "issue": issue_node(issue)}


def _comment_payload(comment: Comment) -> Node:
    return {"__typename": "CommentPayload", "success": True, "comment": comment_node(comment)}
