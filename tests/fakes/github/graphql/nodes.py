"""The root query, and repositories, issues and pull requests as GraphQL objects."""

from datetime import datetime
from functools import partial
from typing import Any

from tests.fakes.clock import iso_seconds
from tests.fakes.github import rules
from tests.fakes.github.graphql import activity, commits
from tests.fakes.github.graphql.viewer import Viewer, unresolved
from tests.fakes.github.ids import node_id
from tests.fakes.github.issue import Issue
from tests.fakes.github.pull_request import File, PullRequest, Stack
from tests.fakes.github.repository import Repository
from tests.fakes.github.rest.comment_routes import Comment, comments
from tests.fakes.github.reviews import Review, Thread
from tests.fakes.graph.executor import Node
from tests.fakes.graph.relay import connection, listed
from tests.fakes.wire import UnsupportedError


def query(viewer: Viewer) -> Node:
    def find_repository(owner: str, name: str, followRenames: bool = True) -> Node:
        repo = viewer.github.find_repo(f"{owner}/{name}", follow_renames=followRenames)
        if not repo or not viewer.token.sees(repo):
            raise unresolved(f"a Repository with the name '{owner}/{name}'")
        return repository(viewer, repo)

    def find_nodes(ids: list[str]) -> list[Any]:
        known = {each.node_id: partial(RENDERERS[type(each)], viewer, each) for each in viewer.objects()}
        for item in (each for each in viewer.objects() if isinstance(each, Issue | PullRequest)):
            known |= {node_id("IC", each.id): partial(_comment, viewer, item, each) for each in comments(item)}
        return [partial(_node, known, id) for id in listed(ids)]

    return {
        "__typename": "Query",
        "viewer": viewer.user(viewer.token.account),
        "repository": find_repository,
        "node": lambda id: find_nodes([id])[0](),
        "nodes": find_nodes,
    }


def repository(viewer: Viewer, repo: Repository) -> Node:
    def find(kind: Any, what: str, number: int) -> Node:
        if not isinstance(item := repo.items.get(number), kind):
            raise unresolved(f"{what} with the number of {number}")
        return RENDERERS[type(item)](viewer, item)

    return {
        "__typename": "Repository",
        "id": repo.node_id,
        "databaseId": repo.id,
        "name": repo.name,
        "nameWithOwner": repo.full_name,
        "owner": viewer.actor(repo.owner),
        "url": repo.url,
        "isArchived": repo.archived,
        "isPrivate": True,
        "mergeCommitAllowed": "merge" in repo.merge_methods,
        "squashMergeAllowed": "squash" in repo.merge_methods,
        "rebaseMergeAllowed": "rebase" in repo.merge_methods,
        "viewerDefaultMergeMethod": repo.merge_methods[0].upper(),
        "defaultBranchRef": partial(_ref, viewer, repo, repo.default_branch),
        "ref": lambda qualifiedName: _ref(viewer, repo, qualifiedName.removeprefix("refs/heads/")),
        "issue": partial(find, Issue, "an Issue"),
        "pullRequest": partial(find, PullRequest, "a PullRequest"),
        "issueOrPullRequest": partial(find, Issue | PullRequest, "an issue or pull request"),
        "issues": viewer.needing("issues", partial(_issues, viewer, repo), non_null=True),
        "pullRequests": viewer.needing("pull_requests", partial(_pull_requests, viewer, repo), non_null=True),
    }


def issue(viewer: Viewer, issue: Issue) -> Node:
    viewer.require("issues")
    return _item(viewer, issue) | {"stateReason": issue.state_reason and issue.state_reason.upper()}


def pull_request(viewer: Viewer, pr: PullRequest) -> Node:
    viewer.require("pull_requests")
    return {
        **_item(viewer, pr),
        "isDraft": pr.draft,
        "changedFiles": len(pr.files),
        "files": partial(connection, "PullRequestChangedFile", pr.listed_files, _file),
        "merged": bool(pr.merged_at),
        "mergedAt": iso_seconds(pr.merged_at),
        "headRefName": pr.head,
        "headRefOid": pr.head_sha,
        "baseRefName": pr.base,
        "baseRefOid": lambda: pr.repo.branch(pr.base).sha,
        "isMergeQueueEnabled": pr.repo.has_merge_queue,
        "baseRef": partial(_ref, viewer, pr.repo, pr.base),
        "isCrossRepository": pr.head_repo is not pr.repo,
        "headRepository": lambda: pr.head_repo and repository(viewer, pr.head_repo),
        "headRepositoryOwner": lambda: pr.head_repo and viewer.actor(pr.head_repo.owner),
        "mergeable": partial(_mergeable, viewer, pr),
        "mergeStateStatus": partial(_merge_state, viewer, pr),
        "closingIssuesReferences": partial(_closing_issues, viewer, pr),
        "stack": lambda: pr.stack and _stack(viewer, pr.stack),
        "stackEntry": lambda: pr.stack and _stack_entry(viewer, pr),
        **commits.pull_request_fields(viewer, pr),
        **activity.pull_request_fields(viewer, pr),
    }


RENDERERS = {
    Repository: repository,
    Issue: issue,
    PullRequest: pull_request,
    Review: activity.review,
    Thread: activity.thread,
}


def _node(known: dict[str, Any], id: str) -> Node:
    if id not in known:
        raise unresolved(f"a node with the global id of '{id}'")
    return known[id]()


def _comment(viewer: Viewer, item: Issue | PullRequest, each: Comment) -> Node:
    return viewer.post("IssueComment", node_id("IC", each.id), f"{item.url}#issuecomment-{each.id}", each)


def _item(viewer: Viewer, item: Issue | PullRequest) -> Node:
    return viewer.post(type(item).__name__, item.node_id, item.url, item) | {
        "number": item.number,
        "title": item.title,
        "state": _state(item),
        "closed": item.state == "closed",
        "updatedAt": iso_seconds(item.updated_at),
        "closedAt": iso_seconds(item.closed_at),
        "comments": partial(connection, "IssueComment", comments(item), partial(_comment, viewer, item)),
        "repository": partial(repository, viewer, item.repo),
        "labels": partial(connection, "Label", item.labels, _label),
    }


def _state(item: Issue | PullRequest) -> str:
    return "MERGED" if isinstance(item, PullRequest) and item.merged_at else item.state.upper()


def _file(file: File) -> Node:
    return {"__typename": "PullRequestChangedFile", "path": file.path}


def _label(name: str) -> Node:
    return {"__typename": "Label", "id": node_id("LA", name), "name": name, "color": "ededed"}


def _issues(viewer: Viewer, repo: Repository, filterBy: dict[str, Any] | None = None, **arguments: Any) -> Node:
    filters = {name: value for name, value in (filterBy or {}).items() if value is not None}
    since = filters.pop("since", None)
    if unknown := filters.keys() - {"states", "labels"}:
        raise UnsupportedError(f"no issue filter {sorted(unknown)}")
    found = [each for each in repo.issues if not since or each.updated_at >= datetime.fromisoformat(since)]
    return _items(viewer, Issue, found, **filters | arguments)


def _pull_requests(
    viewer: Viewer, repo: Repository, baseRefName: str | None = None, headRefName: str | None = None, **arguments: Any
) -> Node:
    found = [pr for pr in repo.pull_requests if baseRefName in (None, pr.base) and headRefName in (None, pr.head)]
    return _items(viewer, PullRequest, found, **arguments)


def _items(
    viewer: Viewer, kind: type, items: list[Any], states: Any = None, labels: Any = None, orderBy: Any = None, **paging
) -> Node:
    order = orderBy or {"field": "CREATED_AT", "direction": "ASC"}
    wanted = [
        item
        for item in items
        if (not states or _state(item) in listed(states)) and (not labels or set(listed(labels)) & set(item.labels))
    ]
    return connection(
        kind.__name__,
        wanted,
        partial(RENDERERS[kind], viewer),
        sort_key=lambda item: [getattr(item, order["field"].lower()).timestamp(), item.number],
        descending=order["direction"] == "DESC",
        **paging,
    )


def _closing_issues(viewer: Viewer, pr: PullRequest, **paging: Any) -> Node:
    visible = [each for each in pr.closes if each.number in each.repo.items and viewer.token.sees(each.repo)]
    return connection("Issue", visible, partial(issue, viewer), **paging)


def _mergeable(viewer: Viewer, pr: PullRequest) -> str:
    if not viewer.knows_mergeability(pr):
        return "UNKNOWN"
    return "CONFLICTING" if pr.conflicting else "MERGEABLE"


def _merge_state(viewer: Viewer, pr: PullRequest) -> str:
    return (pr.merge_state_override or rules.merge_state(pr)).upper() if viewer.knows_mergeability(pr) else "UNKNOWN"


def _ref(viewer: Viewer, repo: Repository, branch: str) -> Node | None:
    """`refUpdateRule` reflects classic branch protection and knows nothing of rulesets."""
    viewer.require("contents")
    if branch not in repo.branches:
        return None
    classic = repo.rules_for(branch, "protection")
    update_rule = {
        "__typename": "RefUpdateRule",
        "pattern": branch,
        "requiredStatusCheckContexts": [name for rule in classic for name in rule.checks],
        "requiredApprovingReviewCount": max((rule.approvals for rule in classic), default=0),
        "requiresCodeOwnerReviews": any(rule.code_owners for rule in classic),
        "requiresSignatures": any(rule.other == "required_signatures" for rule in classic),
    }
    return {
        "__typename": "Ref",
        "id": node_id("REF", f"{repo.id}:{branch}"),
        "name": branch,
        "target": partial(commits.commit, viewer, repo.branches[branch]),
        "refUpdateRule": update_rule if classic else None,
    }


def _stack(viewer: Viewer, stack: Stack) -> Node:
    return {
        "__typename": "PullRequestStack",
        "id": node_id("PRS", stack.id),
        "number": stack.number,
        "size": len(stack.pull_requests),
        "baseRefName": stack.base,
        "entries": partial(connection, "PullRequestStackEntry", stack.pull_requests, partial(_stack_entry, viewer)),
    }


def _stack_entry(viewer: Viewer, pr: PullRequest) -> Node:
    return {
        "__typename": "PullRequestStackEntry",
        "id": node_id("PRSE", pr.id),
        "position": pr.stack.pull_requests.index(pr) + 1,
        "pullRequest": partial(pull_request, viewer, pr),
        "stack": partial(_stack, viewer, pr.stack),
    }
