"""A pull request's reviews, threads, timeline and queue entry as GraphQL objects."""

import re
from datetime import datetime
from functools import partial
from typing import Any

from tests.fakes.clock import iso_seconds
from tests.fakes.github import rules
from tests.fakes.github.accounts import Account
from tests.fakes.github.checks import Commit
from tests.fakes.github.graphql.commits import commit
from tests.fakes.github.graphql.viewer import Viewer
from tests.fakes.github.ids import node_id
from tests.fakes.github.pull_request import Event, PullRequest
from tests.fakes.github.reviews import Review, Thread, ThreadComment
from tests.fakes.graph.executor import Node
from tests.fakes.graph.relay import connection, listed
from tests.fakes.wire import UnsupportedError

ITEM_TYPES = {
    "HEAD_REF_FORCE_PUSHED_EVENT",
    "REVIEW_DISMISSED_EVENT",
    "ADDED_TO_MERGE_QUEUE_EVENT",
    "REMOVED_FROM_MERGE_QUEUE_EVENT",
}


def pull_request_fields(viewer: Viewer, pr: PullRequest) -> Node:
    def reviews(states: Any = None, **paging: Any) -> Node:
        visible = [each for each in pr.reviews if each.submitted_at or each.author is viewer.token.account]
        wanted = [each for each in visible if not states or each.state.upper() in listed(states)]
        return connection("PullRequestReview", wanted, partial(review, viewer), **paging)

    def verdicts(writersOnly: bool = False, **paging: Any) -> Node:
        wanted = [each for each in rules.verdicts(pr) if each.can_push or not writersOnly]
        return connection("PullRequestReview", wanted, partial(review, viewer), **paging)

    return {
        "reviews": reviews,
        "latestOpinionatedReviews": verdicts,
        "reviewDecision": lambda: (decision := rules.review_decision(pr)) and decision.upper(),
        "reviewThreads": partial(connection, "PullRequestReviewThread", pr.threads, partial(thread, viewer)),
        "timelineItems": partial(_timeline, viewer, pr),
        "isInMergeQueue": pr.queue_entry is not None,
        "mergeQueueEntry": lambda: pr.queue_entry and _queue_entry(viewer, pr),
    }


def review(viewer: Viewer, review: Review) -> Node:
    viewer.require("pull_requests")
    return viewer.post("PullRequestReview", review.node_id, review.url, review) | {
        "pullRequest": _parent(review.pr),
        "state": review.state.upper(),
        "submittedAt": iso_seconds(review.submitted_at),
        "authorCanPushToRepository": review.can_push,
        "commit": commit(viewer, review.commit),
        "comments": partial(
            connection, "PullRequestReviewComment", review.comments, lambda each: thread_comment(viewer, *each)
        ),
    }


def thread(viewer: Viewer, thread: Thread) -> Node:
    comment = partial(thread_comment, viewer, thread)
    viewer.require("pull_requests")
    return {
        "__typename": "PullRequestReviewThread",
        "id": thread.node_id,
        "pullRequest": _parent(thread.pr),
        "path": thread.path,
        "line": None if thread.outdated else thread.line,
        "isResolved": thread.resolved,
        "isOutdated": thread.outdated,
        "resolvedBy": viewer.user(thread.resolved_by),
        "comments": partial(connection, "PullRequestReviewComment", thread.comments, comment),
    }


def thread_comment(viewer: Viewer, thread: Thread, comment: ThreadComment) -> Node:
    url = f"{thread.pr.url}#discussion_r{comment.id}"
    state = "PENDING" if comment.pending else "SUBMITTED"
    return viewer.post("PullRequestReviewComment", comment.node_id, url, comment) | {
        "path": thread.path,
        "line": None if thread.outdated else 1,
        "replyTo": None
        if comment is thread.comments[0]
        else lambda: thread_comment(viewer, thread, thread.comments[0]),
        "state": state,
    }


def _parent(pr: PullRequest) -> Node:
    return {"__typename": "PullRequest", "id": pr.node_id}


def _timeline(viewer: Viewer, pr: PullRequest, itemTypes: Any = None, since: str | None = None, **paging: Any) -> Node:
    if not itemTypes or not ITEM_TYPES.issuperset(listed(itemTypes)):
        raise UnsupportedError(f"timelineItems needs itemTypes among {sorted(ITEM_TYPES)}")
    events = [
        event
        for event in pr.timeline
        if re.sub(r"\B([A-Z])", r"_\1", event.kind).upper() in listed(itemTypes)
        and (not since or event.created_at >= datetime.fromisoformat(since))
    ]
    return connection("PullRequestTimelineItems", events, partial(_event, viewer), **paging)


def _event(viewer: Viewer, event: Event) -> Node:
    renderers = {Commit: partial(commit, viewer), Review: partial(review, viewer), Account: viewer.user}
    details = {name: renderers.get(type(value), lambda same: same)(value) for name, value in event.details.items()}
    return details | {
        "__typename": event.kind,
        "id": node_id("E", event.id),
        "actor": viewer.actor(event.actor),
        "createdAt": iso_seconds(event.created_at),
    }


def _queue_entry(viewer: Viewer, pr: PullRequest) -> Node:
    entry = pr.queue_entry
    queue = [other.queue_entry for other in pr.repo.pull_requests if other.queue_entry and other.base == pr.base]
    return {
        "__typename": "MergeQueueEntry",
        "id": node_id("MQE", entry.id),
        "state": entry.state.upper(),
        "position": sum(other.id <= entry.id for other in queue),
        "enqueuedAt": iso_seconds(entry.enqueued_at),
        "enqueuer": viewer.actor(entry.enqueuer),
        "headCommit": commit(viewer, entry.commit),
    }
