"""Turns the tools' results into text for a model. Text from a forge is marked as untrusted with a `Fence`."""

from typing import Any

from compass.core.fence import Fence, one_line
from compass.core.paging import Page
from forge.operations.outputs import (
    CheckLog,
    CommentList,
    Excerpt,
    FileList,
    IssueList,
    IssueView,
    ItemView,
    PostView,
    PullRequestList,
    PullRequestView,
    ThreadView,
    Written,
)

MINUTE = "%Y-%m-%dT%H:%MZ"


def issue(view: IssueView) -> str:
    fence = _item("issue", view, status=view.tracker_status, labels=", ".join(view.labels))
    _body(fence, "body", view.body)
    fence.close("issue")
    return str(fence)


def pull_request(view: PullRequestView, skip: int = 0) -> str:
    branches = {"head": view.head_branch, "head_sha": view.head_sha, "base": view.base_branch}
    stack = view.stack_size and f"{view.stack_position}/{view.stack_size}, tip {view.stack_tip_ref}"
    fence = _item(
        "pull_request", view, draft=view.draft or None, **branches, stack=stack, closes=", ".join(view.closes)
    )
    states = {"checks": view.checks_state, "approval_coverage": view.approval_coverage}
    fence.mark("gate", view.gate_reason, gate=view.gate, **states, mergeable_state=view.mergeable_state)
    for part, why in view.unreadable.items():
        fence.mark("unreadable", why, part=part)
    _body(fence, "body", view.body)
    for check in view.checks:
        source = {"check_run_id": check.check_run_id, "url": None if check.workflow else check.url}
        fence.mark("check", check.name, result=check.result, required=check.required, **source)
    for review in view.reviews:
        _post(fence, "review", review, whole_in=review.id, state=review.state, commit=review.commit)
    for thread in view.threads:
        _thread(fence, thread)
    fence.close("pull_request")
    return fence.part(skip)


def issues(found: IssueList, skip: int = 0) -> str:
    fence = Fence()
    for row in found.results:
        facts = {"state": row.state, "status": row.tracker_status, "author": row.author}
        fence.mark("issue", row.title, ref=row.ref, **facts, labels=", ".join(row.labels))
    return _ending(fence, found, "issues", skip)


def pull_requests(found: PullRequestList, skip: int = 0) -> str:
    fence = Fence()
    for row in found.results:
        facts = {"state": row.state, "draft": row.draft or None, "author": row.author}
        fence.mark("pull_request", row.title, ref=row.ref, **facts, head=row.head_branch, base=row.base_branch)
        for path in row.matched_paths:
            fence.mark("touches", path)
        if row.files_incomplete:
            fence.mark("note", "The forge does not list all of its files, so it may touch those paths unseen.")
    return _ending(fence, found, "pull requests", skip)


def files(found: FileList, skip: int = 0) -> str:
    fence = Fence()
    for file in found.results:
        lines = f"+{file.additions} -{file.deletions}"
        fence.mark("file", file.path, status=file.status, lines=lines, previous_path=file.previous_path)
    if found.capped:
        fence.mark("note", "GitHub lists at most 3,000 files. For the rest: git fetch origin pull/N/head.")
    return _ending(fence, found, "files", skip)


def comments(found: CommentList, skip: int = 0) -> str:
    fence = Fence()
    for comment in found.results:
        _post(fence, "comment", comment)
    return _ending(fence, found, "comments", skip, more="Older comments")


def log(tail: CheckLog) -> str:
    fence = Fence()
    if tail.truncated:
        fence.mark("note", "This is only the end of the log. A larger max_bytes, up to 262144, shows more.")
    fence.block("log", tail.text, check=tail.name, conclusion=tail.conclusion)
    return str(fence)


def written(result: Written) -> str:
    repeat = "This repeats an earlier call, so nothing was posted again. " if result.repeat else ""
    return one_line(f"{repeat}{result.summary} {result.url}")


def _item(tag: str, view: ItemView, **attributes: object) -> Fence:
    fence = Fence()
    basics = {"ref": view.ref, "state": view.state, "author": view.author, "owned_by_you": view.owned or None}
    fence.open(tag, **basics, **attributes, url=view.url)
    fence.mark("title", view.title)
    return fence


def _thread(fence: Fence, thread: ThreadView) -> None:
    """Shows only the first comment of a resolved thread."""
    state = {"resolved": thread.resolved, "resolved_by": thread.resolved_by, "outdated": thread.outdated}
    fence.open("thread", id=thread.id, path=thread.path, line=thread.line, **state)
    shown = thread.comments[:1] if thread.resolved else thread.comments
    for comment in shown:
        _post(fence, "comment", comment, whole_in=thread.id)
    if hidden := thread.comment_count - len(shown):
        fence.mark("more", f"Replies left out: {hidden}. Call forge_list_comments.", thread_id=thread.id)
    fence.close("thread")


def _post(fence: Fence, tag: str, post: PostView, *, whole_in: str = "", **attributes: object) -> None:
    _body(fence, tag, post.body, whole_in, author=post.author, at=post.created_at.strftime(MINUTE), **attributes)


def _body(fence: Fence, tag: str, body: Excerpt, whole_in: str = "", /, **attributes: object) -> None:
    claim = {"claims_agent": body.claimed_agent, "claims_owner": body.claimed_owner}
    fence.block(tag, body.text, **attributes, **claim, offset=body.offset or None)
    if body.remaining and whole_in:
        fence.mark("more", f"{body.remaining} more characters. Call forge_list_comments.", thread_id=whole_in)
    elif body.remaining:
        fence.mark("more", f"{body.remaining} more characters. Call again.", body_offset=body.offset + len(body.text))


def _ending(fence: Fence, found: Page[Any], what: str, skip: int, *, more: str = "More") -> str:
    if not found.results:
        fence.mark("note", f"No {what}{' on this page' if found.next else ''}.")
    if found.next:
        fence.mark("more", f"{more}: call again.", page=int(found.next))
    return fence.part(skip)
