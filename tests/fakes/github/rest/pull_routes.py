"""Pull requests, their files and their reviews."""

from tests.fakes.clock import iso_seconds
from tests.fakes.github import rules
from tests.fakes.github.checks import Commit
from tests.fakes.github.contents import patch
from tests.fakes.github.errors import invalid, not_found, refusal
from tests.fakes.github.pull_request import File, PullRequest
from tests.fakes.github.rest import paging, shapes
from tests.fakes.github.rest.dispatch import Call, route
from tests.fakes.github.reviews import Thread, ThreadComment
from tests.fakes.wire import Reply, json_reply

READ, WRITE = "pull_requests=read", "pull_requests=write"
VERDICTS = {"APPROVE": "approved", "REQUEST_CHANGES": "changes_requested", "COMMENT": "commented"}
COUNTS = "additions deletions commits comments review_comments"
LINKS = "comments commits statuses html issue review_comments review_comment self"
ADDRESSES = "comments commits diff issue patch review_comment review_comments statuses"


@route("GET", "/repo/pulls", needs=READ)
def list_pull_requests(call: Call) -> Reply:
    wanted = [pr for pr in call.repo.pull_requests if call.request.query.get("state", "open") in ("all", pr.state)]
    return paging.by_number(call, [_listed(call, pr) for pr in reversed(wanted)])


@route("GET", "/repo/commits/{sha}/pulls", needs=READ)
def list_pull_requests_of_commit(call: Call, sha: str) -> Reply:
    holders = [pr for pr in call.repo.pull_requests if any(commit.sha.startswith(sha) for commit in pr.commits)]
    if not holders:
        raise refusal(422, f"No commit found for SHA: {sha}")
    return paging.by_number(call, [_listed(call, pr) for pr in holders if pr.state == "open" or pr.merged_at])


@route("POST", "/repo/pulls", needs=WRITE)
def create_pull_request(call: Call) -> Reply:
    new = call.request.json
    for side in ("head", "base"):
        if new[side] not in call.repo.branches:
            raise invalid({"resource": "PullRequest", "field": side, "code": "invalid"})
    if any((pr.head, pr.base, pr.state) == (new["head"], new["base"], "open") for pr in call.repo.pull_requests):
        words = f"A pull request already exists for {call.repo.owner.login}:{new['head']}."
        raise invalid({"resource": "PullRequest", "code": "custom", "message": words})
    return json_reply(_whole(call, call.repo.open_pull_request(**new, author=call.token.account.login)), 201)


@route("PATCH", "/repo/pulls/{number}", needs=WRITE)
def update_pull_request(call: Call, number: str) -> Reply:
    pr, change = _find(call, number), dict(call.request.json)
    if "base" in change and pr.state == "closed":
        raise invalid({"field": "base", "code": "invalid", "message": "A closed pull request takes no new base"})
    if change.get("base", pr.base) not in call.repo.branches:
        raise invalid({"field": "base", "code": "invalid", "message": "Proposed base branch was not found"})
    if change.pop("state", pr.state) != pr.state:
        if pr.merged_at:
            raise invalid({"field": "state", "code": "custom", "message": "state cannot be changed. It is merged"})
        pr.close() if pr.state == "open" else pr.reopen()
    pr.edit(**change)
    return json_reply(_whole(call, pr))


@route("GET", "/repo/pulls/{number}/files", needs=READ)
def list_files(call: Call, number: str) -> Reply:
    pr = _find(call, number)
    return paging.by_number(call, [_file(pr, file) for file in pr.listed_files])


@route("POST", "/repo/pulls/{number}/reviews", needs=WRITE)
def create_review(call: Call, number: str) -> Reply:
    pr, new, author = _find(call, number), call.request.json, call.token.account
    if new["event"] != "COMMENT" and pr.author is author:
        raise invalid("Review Can not approve your own pull request")
    if not {comment["path"] for comment in new["comments"]} <= {file.path for file in pr.files}:
        raise invalid("Path could not be resolved")
    threads = [Thread(pr.fake, pr, each["path"], [ThreadComment(author, each["body"])]) for each in new["comments"]]
    review = pr.review(author.login, VERDICTS[new["event"]], body=new["body"])
    pr.threads += threads
    review.comments += [(thread, thread.comments[0]) for thread in threads]
    for thread, each in zip(threads, new["comments"], strict=True):
        thread.line, thread.side = each["line"], each.get("side", "RIGHT")
    review.commit = next((each for each in pr.former_heads if each.sha == new.get("commit_id")), pr.head_commit)
    return json_reply(
        {
            "id": review.id,
            "node_id": review.node_id,
            "user": shapes.account(call, author),
            "body": review.body,
            "state": review.state.upper(),
            "commit_id": pr.head_sha,
            "html_url": review.url,
            "pull_request_url": _url(call, pr),
            "author_association": "NONE",
            "_links": {"html": {"href": review.url}, "pull_request": {"href": _url(call, pr)}},
        }
    )


@route("PUT", "/repo/pulls/{number}/merge", needs="contents=write")
def merge(call: Call, number: str) -> Reply:
    pr, wanted, login = _find(call, number), call.request.json, call.token.account.login
    state, method = rules.merge_state(pr), wanted.get("merge_method", "merge")
    if pr.state != "open" or state == "dirty":
        raise refusal(405, "Pull Request is not mergeable")
    if wanted.get("sha", pr.head_sha) != pr.head_sha:
        raise refusal(409, "Head branch was modified. Review and try the merge again.")
    if state == "draft":
        raise refusal(405, "Pull Request is still a draft")
    if (
        pr.repo.has_merge_queue
        or method not in pr.repo.merge_methods
        or (state == "blocked" and login not in pr.repo.admins)
    ):
        raise refusal(405, "Repository rule violations found")
    pr.merge()
    pr.merged_by = login, method
    return json_reply(
        {"sha": pr.repo.branch(pr.base).sha, "merged": True, "message": "Pull Request successfully merged"}
    )


@route("GET", "/repo/pulls/{number}/commits", needs=READ)
def list_commits(call: Call, number: str) -> Reply:
    pr = _find(call, number)
    return paging.by_number(call, [_commit(pr, commit) for commit in pr.commits])


def _commit(pr: PullRequest, commit: Commit) -> shapes.Json:
    url, nobody = f"{pr.repo.url}/commit/{commit.sha}", {"author": None, "committer": None}
    inner = {"url": url, "message": commit.message, "comment_count": 0, "tree": {"sha": commit.sha, "url": url}}
    urls = dict.fromkeys(("url", "html_url", "comments_url"), url)
    return {"sha": commit.sha, "node_id": "C_1", "commit": inner | nobody, "parents": []} | urls | nobody


def _find(call: Call, number: str) -> PullRequest:
    if isinstance(pr := call.repo.items.get(int(number)), PullRequest):
        return pr
    raise not_found()


def _url(call: Call, pr: PullRequest) -> str:
    return f"{call.base}/repos/{pr.repo.full_name}/pulls/{pr.number}"


def _listed(call: Call, pr: PullRequest) -> shapes.Json:
    def side(branch: str, sha: str) -> shapes.Json:
        place = {"repo": shapes.repository(call, pr.repo), "user": shapes.account(call, pr.repo.owner)}
        return place | {"ref": branch, "sha": sha, "label": f"{pr.repo.owner.login}:{branch}"}

    as_issue, url = shapes.issue(call, pr), _url(call, pr)
    label = {"node_id": "LA_1", "url": url, "description": "", "default": False}
    return {key: value for key, value in as_issue.items() if key not in ("pull_request", "comments")} | {
        "id": pr.id,
        "url": url,
        "labels": [each | label for each in as_issue["labels"]],
        "head": side(pr.head, pr.head_sha),
        "base": side(pr.base, pr.repo.branch(pr.base).sha),
        "merged_at": iso_seconds(pr.merged_at),
        "merge_commit_sha": None,
        "auto_merge": None,
        "author_association": "NONE",
        "_links": {name: {"href": url} for name in LINKS.split()},
        **{f"{name}_url": f"{url}/{name}" for name in ADDRESSES.split()},
    }


def _whole(call: Call, pr: PullRequest) -> shapes.Json:
    merging = {"mergeable": None, "mergeable_state": "unknown", "merged": bool(pr.merged_at), "merged_by": None}
    counts = dict.fromkeys(COUNTS.split(), 0) | {"changed_files": len(pr.files)}
    return _listed(call, pr) | merging | counts | {"maintainer_can_modify": False}


def _file(pr: PullRequest, file: File) -> shapes.Json:
    urls = dict.fromkeys(("blob_url", "raw_url", "contents_url"), f"{pr.repo.url}/blob/{pr.head_sha}")
    renamed = {"previous_filename": file.previous_path} if file.previous_path else {}
    lines = {"additions": 2, "deletions": 1, "changes": 3, "patch": patch(pr.head_commit, file.path) or "@@ -1 +1,2 @@"}
    return {"filename": file.path, "status": file.status, "sha": pr.head_sha} | urls | renamed | lines
