"""Routes about a repository, its branches and its issues."""

from datetime import datetime

from tests.fakes.github.errors import invalid, moved, not_found, refusal
from tests.fakes.github.issue import Issue
from tests.fakes.github.pull_request import PullRequest
from tests.fakes.github.rest import paging, shapes
from tests.fakes.github.rest.dispatch import Call, route
from tests.fakes.wire import Reply, UnsupportedError, json_reply

ISSUE_LIST_PARAMETERS = {"state", "labels", "since", "sort", "direction", "per_page", "page", "after"}


@route("GET", "/repo")
def get_repository(call: Call) -> Reply:
    return json_reply(shapes.repository(call, call.repo))


@route("GET", "/repo/collaborators/{login}/permission")
def get_permission(call: Call, login: str) -> Reply:
    level = "read" if login in call.repo.readers else "write"
    return json_reply({"permission": level, "role_name": level, "user": None})


@route("GET", "/repo/rules/branches/{branch*}")
def list_branch_rules(call: Call, branch: str) -> Reply:
    return paging.by_number(call, [shapes.rule(call, rule) for rule in call.repo.rules_for(branch, "ruleset")])


@route("GET", "/repo/branches/{branch*}/protection", needs="administration=read")
def get_branch_protection(call: Call, branch: str) -> Reply:
    if branch not in call.repo.branches:
        raise refusal(404, "Branch not found")
    if not call.repo.rules_for(branch, "protection"):
        raise refusal(404, "Branch not protected")
    return json_reply(shapes.protection(call, branch))


@route("GET", "/repo/branches/{branch*}", needs="contents=read")
def get_branch(call: Call, branch: str) -> Reply:
    if branch not in call.repo.branches:
        raise refusal(404, "Branch not found")
    return json_reply(shapes.branch(call, branch))


@route("GET", "/repo/issues", needs="issues=read; pull_requests=read")
def list_issues(call: Call) -> Reply:
    query = call.request.query
    if unknown := query.keys() - ISSUE_LIST_PARAMETERS:
        raise UnsupportedError(f"the issues list does not take {sorted(unknown)}")
    labels = set(filter(None, query.get("labels", "").split(",")))
    items = [
        item
        for item in call.repo.items.values()
        if query.get("state", "open") in ("all", item.state)
        and labels <= set(item.labels)
        and ("since" not in query or item.updated_at >= datetime.fromisoformat(query["since"]))
        and call.token.may("pull_requests" if isinstance(item, PullRequest) else "issues")
    ]
    attribute = {"created": "created_at", "updated": "updated_at"}[query.get("sort", "created")]
    items.sort(key=lambda item: (getattr(item, attribute), item.number), reverse=query.get("direction") != "asc")
    return paging.by_cursor(call, [shapes.issue(call, item) for item in items])


@route("POST", "/repo/issues", needs="issues=write")
def create_issue(call: Call) -> Reply:
    new = _permitted(call)
    assignees, parent_id = new.pop("assignees", []), new.pop("parent_issue_id", None)
    parent = parent_id and _issue_with_id(call, parent_id)
    issue = call.repo.open_issue(**new, author=call.token.account.login)
    issue.assignees, issue.parent = assignees, parent
    return json_reply(shapes.issue(call, issue), 201)


@route("PATCH", "/repo/issues/{number}", needs="issues=write; pull_requests=write")
def update_issue(call: Call, number: str) -> Reply:
    if not (item := call.repo.items.get(int(number))):
        raise not_found()
    change = _permitted(call)
    if change.pop("state", item.state) != item.state:
        item.close() if item.state == "open" else item.reopen()
    item.edit(**change)
    return json_reply(shapes.issue(call, item))


@route("GET", "/repo/issues/{number}", needs="issues=read; pull_requests=read")
def get_issue(call: Call, number: str) -> Reply:
    key = int(number) if number.isdigit() else 0
    if item := call.repo.items.get(key):
        if not call.token.may("pull_requests" if isinstance(item, PullRequest) else "issues"):
            raise refusal(403, call.token.denial)
        return json_reply(shapes.issue(call, item))
    if key not in call.repo.departed:
        raise not_found()
    if (successor := call.repo.departed[key]) is None:
        raise refusal(410, "This issue was deleted")
    if not call.token.sees(successor.repo):
        raise not_found()
    raise moved(f"{call.base}/repos/{successor.repo.full_name}/issues/{successor.number}")


@route("GET", "/repo/assignees/{login}", needs="issues=read; pull_requests=read")
def check_assignee(call: Call, login: str) -> Reply:
    if login.lower() not in call.repo.assignable:
        raise not_found()
    return Reply(204)


@route("GET", "/repo/issues/{number}/parent", needs="issues=read")
def get_parent(call: Call, number: str) -> Reply:
    if not (parent := call.repo.items[int(number)].parent):
        raise refusal(404, "No parent issue found")
    return json_reply(shapes.issue(call, parent))


@route("POST", "/repo/issues/{number}/sub_issues", needs="issues=write")
def add_sub_issue(call: Call, number: str) -> Reply:
    parent, child = call.repo.items[int(number)], _issue_with_id(call, call.request.json["sub_issue_id"])
    if child.parent is parent or (child.parent and not call.request.json.get("replace_parent")):
        raise invalid("Issue may not contain duplicate sub-issues and Sub issue may only have one parent")
    if parent.parent is child:
        raise invalid("Sub issue may not create a circular dependency")
    child.edit(parent=parent)
    return json_reply(shapes.issue(call, parent), 201)


@route("DELETE", "/repo/issues/{number}/sub_issue", needs="issues=write")
def remove_sub_issue(call: Call, number: str) -> Reply:
    parent, child = call.repo.items[int(number)], _issue_with_id(call, call.request.json["sub_issue_id"])
    if child.parent is not parent:
        raise not_found()
    child.edit(parent=None)
    return json_reply(shapes.issue(call, parent))


def _permitted(call: Call) -> shapes.Json:
    dropped = () if call.repo.takes_triage else ("labels", "assignees")
    return {name: value for name, value in call.request.json.items() if name not in dropped}


def _issue_with_id(call: Call, id: int) -> Issue:
    for issue in (each for repo in call.github.repos if call.token.sees(repo) for each in repo.issues):
        if issue.id == id:
            return issue
    raise not_found()
