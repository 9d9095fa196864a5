"""The changes that GitHub offers only over GraphQL."""

from typing import Any

from tests.fakes.github import rules
from tests.fakes.github.graphql import activity, nodes
from tests.fakes.github.graphql.viewer import Viewer, unresolved
from tests.fakes.github.ids import node_id
from tests.fakes.github.pull_request import PullRequest
from tests.fakes.github.reviews import Thread
from tests.fakes.graph.executor import FieldError, Node


def mutation(viewer: Viewer) -> Node:
    login = viewer.token.account.login

    def find(kind: type, id: str, *also_needs: str) -> Any:
        found = next((each for each in viewer.objects() if each.node_id == id and isinstance(each, kind)), None)
        if found is None:
            raise unresolved(f"a node with the global id of '{id}'")
        if not all(viewer.token.may(permission, "write") for permission in ("pull_requests", *also_needs)):
            raise FieldError(viewer.token.denial, type="FORBIDDEN")
        return found

    def set_draft(input: dict[str, Any], draft: bool) -> Node:
        pr = find(PullRequest, input["pullRequestId"], "contents")
        pr.convert_to_draft() if draft else pr.mark_ready()
        return {"__typename": "Payload", "pullRequest": nodes.pull_request(viewer, pr)}

    def reply(input: dict[str, Any]) -> Node:
        thread = find(Thread, input["pullRequestReviewThreadId"])
        comment = thread.reply(login, input["body"])
        return {"__typename": "Payload", "comment": activity.thread_comment(viewer, thread, comment)}

    def resolve(input: dict[str, Any]) -> Node:
        thread = find(Thread, input["threadId"], "contents")
        thread.resolve(login)
        return {"__typename": "Payload", "thread": activity.thread(viewer, thread)}

    def enqueue(input: dict[str, Any]) -> Node:
        pr = find(PullRequest, input["pullRequestId"], "contents")
        if input.get("expectedHeadOid", pr.head_sha) != pr.head_sha:
            raise FieldError("Expected head oid does not match the head of the pull request", type="UNPROCESSABLE")
        if not pr.repo.has_merge_queue or pr.queue_entry or rules.merge_state(pr) not in ("clean", "unstable"):
            raise FieldError("Pull request is not ready to be added to the merge queue", type="UNPROCESSABLE")
        entry = {"__typename": "MergeQueueEntry", "id": node_id("MQE", pr.enqueue(by=login).id)}
        return {"__typename": "Payload", "mergeQueueEntry": entry}

    return {
        "__typename": "Mutation",
        "enqueuePullRequest": enqueue,
        "markPullRequestReadyForReview": lambda input: set_draft(input, False),
        "convertPullRequestToDraft": lambda input: set_draft(input, True),
        "addPullRequestReviewThreadReply": reply,
        "resolveReviewThread": resolve,
    }
