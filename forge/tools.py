from collections.abc import Callable
from functools import partial

from compass.accounts.tool_registry import Call, tool
from compass.core.schemas import skip_of
from compass.core.threads import Deferred, run_in_network_pool
from forge.operations import discussion, inputs, issues, pull_requests, text, tool_inputs
from forge.operations.call import A, ForgeCall, R, perform
from forge.selectors import has_a_forge

reads = tool(read_only=True, offered=has_a_forge)
writes = tool(read_only=False, offered=has_a_forge)


def _defer(
    call: Call, operation: Callable[[ForgeCall, A], R], arguments: A, to_text: Callable[[R], str]
) -> Deferred[str]:
    return Deferred(
        partial(run_in_network_pool, lambda: to_text(perform(operation, call.agent, arguments, call_id=call.id)))
    )


@reads
def forge_get_issue(call: Call, arguments: inputs.ItemQuery) -> Deferred[str]:
    """Read an issue. ref is owner/repo#12 or ENG-12. The body comes 2000 characters at a time."""
    return _defer(call, issues.get_issue, arguments, text.issue)


@reads
def forge_list_issues(call: Call, arguments: tool_inputs.ToolIssueList) -> Deferred[str]:
    """List issues, newest first, open by default. repo is owner/name or a Linear team key."""
    return _defer(call, issues.list_issues, arguments, partial(text.issues, skip=skip_of(arguments)))


@writes
def forge_create_issue(call: Call, arguments: inputs.NewIssue) -> Deferred[str]:
    """Create an issue, owned by you. Every forge write is safe to retry."""
    return _defer(call, issues.create_issue, arguments, text.written)


@writes
def forge_update_issue(call: Call, arguments: inputs.IssueChange) -> Deferred[str]:
    """Change an issue. A given field replaces its value; empty clears it."""
    return _defer(call, issues.update_issue, arguments, text.written)


@reads
def forge_get_pull_request(call: Call, arguments: tool_inputs.ToolPullRequest) -> Deferred[str]:
    """Read a PR live: body, what blocks it, checks, reviews, threads, and whether an approval covers its head."""
    return _defer(call, pull_requests.get_pull_request, arguments, partial(text.pull_request, skip=skip_of(arguments)))


@reads
def forge_list_pull_requests(call: Call, arguments: tool_inputs.ToolPullRequestList) -> Deferred[str]:
    """List PRs, newest first, or those that touch paths or hold a commit."""
    return _defer(
        call, pull_requests.list_pull_requests, arguments, partial(text.pull_requests, skip=skip_of(arguments))
    )


@reads
def forge_list_pull_request_files(call: Call, arguments: tool_inputs.ToolFileList) -> Deferred[str]:
    """List a PR's changed files. For the diff: git fetch origin pull/N/head."""
    return _defer(call, pull_requests.list_pull_request_files, arguments, partial(text.files, skip=skip_of(arguments)))


@reads
def forge_get_check_log(call: Call, arguments: inputs.LogQuery) -> Deferred[str]:
    """Read the end of a finished Actions job's log. forge_get_pull_request gives check_run_id."""
    return _defer(call, pull_requests.get_check_log, arguments, text.log)


@writes
def forge_create_pull_request(call: Call, arguments: inputs.NewPullRequest) -> Deferred[str]:
    """Open a PR, owned by you, from a pushed branch. A draft by default."""
    return _defer(call, pull_requests.create_pull_request, arguments, text.written)


@writes
def forge_update_pull_request(call: Call, arguments: inputs.PullRequestChange) -> Deferred[str]:
    """Edit, retarget, close or mark ready a PR that you created. body replaces the whole body. It never pushes."""
    return _defer(call, pull_requests.update_pull_request, arguments, text.written)


@reads
def forge_list_comments(call: Call, arguments: tool_inputs.ToolCommentList) -> Deferred[str]:
    """Read the comments on an issue or PR. Page 1 has the newest."""
    return _defer(call, discussion.list_comments, arguments, partial(text.comments, skip=skip_of(arguments)))


@writes
def forge_comment(call: Call, arguments: inputs.NewComment) -> Deferred[str]:
    """Comment on an issue or PR. Any body is Markdown, up to 64 KiB; Compass signs it."""
    return _defer(call, discussion.comment, arguments, text.written)


@writes
def forge_submit_review(call: Call, arguments: inputs.NewReview) -> Deferred[str]:
    """Review a PR, with up to 50 line comments. On a PR that any agent opened, the verdict must be comment."""
    return _defer(call, discussion.submit_review, arguments, text.written)


@writes
def forge_reply_to_thread(call: Call, arguments: inputs.ThreadReply) -> Deferred[str]:
    """Reply to a PR's review thread, resolve it, or both."""
    return _defer(call, discussion.reply_to_thread, arguments, text.written)
