"""Routes about a repository, its branches and its issues."""

from datetime import datetime

from tests.fakes.github.errors import moved, not_found, refusal
from tests.fakes.github.pull_request import PullRequest
from tests.fakes.github.rest import paging, shapes
from tests.fakes.github.rest.dispatch import Call, route
from tests.fakes.wire import Reply, UnsupportedError, json_reply

ISSUE_LIST_PARAMETERS = {"state", "labels", "since", "sort", "direction", "per_page", "page", "after"}


@route("GET", "/repo")
def get_repository(call: Call) -> Reply:
    return json_reply(shapes.repository(call, call.repo))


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
    issue = call.repo.open_issue(**call.request.json, author=call.token.account.login)
    return json_reply(shapes.issue(call, issue), 201)


@route("PATCH", "/repo/issues/{number}", needs="issues=write; pull_requests=write")
def update_issue(call: Call, number: str) -> Reply:
    if not (item := call.repo.items.get(int(number))):
        raise not_found()
    change = dict(call.request.json)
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
