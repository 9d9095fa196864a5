"""Top-level comments on issues and pull requests. Importing this module adds their routes."""

from datetime import datetime

from tests.fakes.clock import iso_seconds, this_second
from tests.fakes.github.errors import not_found, refusal
from tests.fakes.github.ids import node_id
from tests.fakes.github.issue import Comment, Item
from tests.fakes.github.rest import paging, shapes
from tests.fakes.github.rest.dispatch import Call, route
from tests.fakes.wire import Reply, json_reply

LONGEST_BODY = 65_536
READ, WRITE = "issues=read; pull_requests=read", "issues=write; pull_requests=write"


def comments(item: Item) -> list[Comment]:
    """Oldest first. Removing one from the list deletes it."""
    return item.comments


def add_comment(item: Item, body: str, author: str | None = "ann") -> Comment:
    return item.comment(body, author)


@route("GET", "/repo/issues/{number}/comments", needs=READ)
def list_comments(call: Call, number: str) -> Reply:
    item, since = _item(call, number), call.request.query.get("since")
    found = [each for each in comments(item) if not since or each.updated_at > datetime.fromisoformat(since)]
    return paging.by_number(call, [_shape(call, item, each) for each in found])


@route("POST", "/repo/issues/{number}/comments", needs=WRITE)
def create_comment(call: Call, number: str) -> Reply:
    item = _item(call, number)
    return json_reply(_shape(call, item, add_comment(item, _body(call), call.token.account.login)), 201)


@route("PATCH", "/repo/issues/comments/{id}", needs=WRITE)
def update_comment(call: Call, id: str) -> Reply:
    item, comment = _find(call, id)
    comment.body, comment.updated_at = _body(call), this_second()
    return json_reply(_shape(call, item, comment))


@route("DELETE", "/repo/issues/comments/{id}", needs=WRITE)
def delete_comment(call: Call, id: str) -> Reply:
    item, comment = _find(call, id)
    comments(item).remove(comment)
    return Reply(204)


def _item(call: Call, number: str) -> Item:
    if item := call.repo.items.get(int(number)):
        return item
    raise refusal(410, "This issue was deleted") if int(number) in call.repo.departed else not_found()


def _find(call: Call, id: str) -> tuple[Item, Comment]:
    for item in call.repo.items.values():
        for comment in comments(item):
            if str(comment.id) == id:
                return item, comment
    raise not_found()


def _body(call: Call) -> str:
    if call.repo.archived:
        raise refusal(403, "Repository was archived so is read-only.")
    if not 0 < len(body := call.request.json["body"]) <= LONGEST_BODY:
        raise refusal(422, "Validation Failed")
    return body


def _shape(call: Call, item: Item, comment: Comment) -> dict:
    issues = f"{call.base}/repos/{item.repo.full_name}/issues"
    by_app = comment.author is not None and comment.author.login == f"{call.github.app.slug}[bot]"
    return {
        "id": comment.id,
        "node_id": node_id("IC", comment.id),
        "url": f"{issues}/comments/{comment.id}",
        "html_url": f"{item.url}#issuecomment-{comment.id}",
        "issue_url": f"{issues}/{item.number}",
        "body": comment.body,
        "user": shapes.account(call, comment.author),
        "author_association": "NONE",
        "performed_via_github_app": shapes.app(call) if by_app else None,
        "created_at": iso_seconds(comment.created_at),
        "updated_at": iso_seconds(comment.updated_at),
    }
