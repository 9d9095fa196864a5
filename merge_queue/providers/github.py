"""GitHub's own merge queue. It keeps no entry for a pull request that has left, so the timeline gives the reason."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from pydantic import AwareDatetime, Field

from forge.models import Connection
from forge.observations import QueueEntry, QueueState
from forge.providers.github import GitHubProvider
from forge.providers.github.api import GitHubApi, error_path, graphql_failure
from forge.providers.github.payloads import Word
from forge.providers.github.queries import alias
from forge.providers.replies import CamelShape, Nodes
from merge_queue.providers import Candidate

LARGEST_QUERY = 50
STATES = {
    "queued": QueueState.QUEUED,
    "awaiting_checks": QueueState.TESTING,
    "mergeable": QueueState.TESTING,
    "locked": QueueState.TESTING,
    "unmergeable": QueueState.FAILED,
}
# The reason is free text, in which the timeline and the webhooks use different words.
MERGE_REASONS = ("merge", "merged", "already_merged")
FAILURE_WORDS = ("fail", "timeout", "timed", "conflict", "invalid", "protection")

FRAGMENT = """
fragment Queueing on PullRequest {
  state headRefOid
  mergeQueueEntry { state enqueuedAt }
  commits(last: 1) { nodes { commit { committedDate } } }
  timelineItems(last: 1, itemTypes: [
    ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT, HEAD_REF_FORCE_PUSHED_EVENT
  ]) { nodes { __typename ... on RemovedFromMergeQueueEvent { createdAt reason } } }
}
"""


class _Entry(CamelShape):
    state: Word
    enqueued_at: AwareDatetime


class _Event(CamelShape):
    kind: str = Field(alias="__typename")
    created_at: AwareDatetime | None = None
    reason: Word | None = None


class _Commit(CamelShape):
    committed_date: AwareDatetime


class _PullRequestCommit(CamelShape):
    commit: _Commit


class _Queueing(CamelShape):
    state: Word
    head_ref_oid: str
    merge_queue_entry: _Entry | None
    commits: Nodes[_PullRequestCommit]
    timeline_items: Nodes[_Event]


class GitHubQueue:
    def __init__(self, api: GitHubApi) -> None:
        self._api = api

    def entries(self, repo: str, branch: str, candidates: Sequence[Candidate]) -> dict[int, QueueEntry | None]:
        found: dict[int, QueueEntry | None] = {}
        while candidates:
            count, batch = self._api.smaller_on_timeout(repo, "Queue", partial(self._read_some, repo, candidates))
            found, candidates = found | batch, candidates[count:]
        return found

    def _read_some(
        self, repo: str, waiting: Sequence[Candidate], divisor: int
    ) -> tuple[int, dict[int, QueueEntry | None]]:
        """Returns how many it asked about, and the entries of those that GitHub answered for."""
        candidates = waiting[: LARGEST_QUERY // divisor]
        selections = " ".join(
            f"{alias(each.number)}: pullRequest(number: {each.number:d}) {{ ...Queueing }}" for each in candidates
        )
        reply = self._api.query(
            repo,
            f"""query Queue($owner: String!, $name: String!) {{
              repository(owner: $owner, name: $name) {{ {selections} }}
            }} {FRAGMENT}""",
        )
        failed = [error_path(error)[1:2] for error in reply.graphql_errors]
        readable = [each for each in candidates if [alias(each.number)] not in failed and [] not in failed]
        if not readable:
            raise graphql_failure(reply, reply.graphql_errors[0])
        return len(candidates), {
            each.number: _entry(reply.read(_Queueing, "data", "repository", alias(each.number)), each.entry)
            for each in readable
        }


def connect(connection: Connection, host: str) -> GitHubQueue:
    return GitHubQueue(GitHubProvider().client(connection.tenant_id, connection).api)


def _entry(pr: _Queueing, last: QueueEntry | None) -> QueueEntry | None:
    if live := pr.merge_queue_entry:
        state = STATES.get(live.state, QueueState.QUEUED)
        return QueueEntry(
            state=state,
            provider_state=live.state,
            changed_at=live.enqueued_at,
            head_sha=pr.head_ref_oid,
            may_recover=state == QueueState.FAILED,
        )
    event = next(iter(pr.timeline_items.nodes), None)
    if event is None or event.created_at is None:
        # Joined with no record of leaving: GitHub is between its two writes.
        return last if event and event.kind == "AddedToMergeQueueEvent" else None
    reason = event.reason or ""
    left = QueueEntry(
        state=QueueState.MERGED, provider_state=reason, changed_at=event.created_at, head_sha=pr.head_ref_oid
    )
    if pr.state == "merged":
        return left if reason in MERGE_REASONS else None
    if reason in MERGE_REASONS:
        return replace(left, state=QueueState.TESTING)  # The merge itself shows a moment later.
    head_sha = _head_that_left(pr, event.created_at, last)
    state = QueueState.FAILED if any(word in reason for word in FAILURE_WORDS) else QueueState.REMOVED
    return replace(left, state=state, head_sha=head_sha) if head_sha else None


def _head_that_left(pr: _Queueing, left_at: datetime, last: QueueEntry | None) -> str | None:
    """Infers which head left the queue, from the last entry or the head's date. None if it was an earlier head."""
    if last and (last.in_flight or last.changed_at >= left_at):
        return last.head_sha
    return None if any(each.commit.committed_date > left_at for each in pr.commits.nodes) else pr.head_ref_oid
