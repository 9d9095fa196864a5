"""The changes that an agent can make to a pull request, but for top-level comments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from compass.refs import Ref
from forge.providers.errors import PendingReviewError, PermanentError
from forge.providers.github import payloads
from forge.providers.github.api import GitHubApi

WITH_CONTENTS = "Pull requests: write and Contents: write"

MARK_READY = """
mutation MarkReady($id: ID!) { done: markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { id } } }
"""
MARK_DRAFT = """
mutation MarkDraft($id: ID!) { done: convertPullRequestToDraft(input: {pullRequestId: $id}) { pullRequest { id } } }
"""
REPLY = """
mutation Reply($id: ID!, $body: String!) {
  done: addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $id, body: $body}) { comment { url state } }
}
"""
PENDING_REVIEW = """
query PendingReview($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviews(states: PENDING) { totalCount } } }
}
"""
RESOLVE = "mutation Resolve($id: ID!) { done: resolveReviewThread(input: {threadId: $id}) { thread { id } } }"


class _Item(BaseModel):
    number: payloads.Number


class _Review(BaseModel):
    html_url: str = Field(pattern=r"^https?://\S+$")


class _Reply(BaseModel):
    url: str = Field(pattern=r"^https?://\S+$")
    state: str


@dataclass(frozen=True)
class Writes:
    api: GitHubApi
    repo: str

    def create_pull_request(self, *, title: str, body: str, head: str, base: str, draft: bool) -> Ref:
        return self._item("POST", "/pulls", {"title": title, "body": body, "head": head, "base": base, "draft": draft})

    def update_pull_request(self, number: int, fields: Mapping[str, str]) -> None:
        self._item("PATCH", f"/pulls/{number}", fields)

    def set_ready(self, node_id: str, ready: bool) -> None:
        reply = self.api.mutate(self.repo, MARK_READY if ready else MARK_DRAFT, needs=WITH_CONTENTS, id=node_id)
        reply.read(payloads.Identified, "data", "done", "pullRequest")

    def submit_review(
        self, number: int, *, event: str, body: str, comments: Sequence[Mapping[str, Any]], commit: str = ""
    ) -> str:
        """Returns its address."""
        review = {"event": event, "body": body, "comments": list(comments)} | ({"commit_id": commit} if commit else {})
        return self.api.rest("POST", self.repo, f"/pulls/{number}/reviews", json=review).read(_Review).html_url

    def reply(self, thread_id: str, body: str) -> str:
        """Returns its address."""
        reply = self.api.mutate(self.repo, REPLY, needs="Pull requests: write", id=thread_id, body=body)
        comment = reply.read(_Reply, "data", "done", "comment")
        if comment.state == "PENDING":
            raise PermanentError(
                "GitHub put the reply into a review that the owner of Compass's token has just begun. "
                "Nobody sees it until they submit that review. Do not send it again."
            )
        return comment.url

    def refuse_if_review_pending(self, number: int) -> None:
        """GitHub would put a reply into the person's pending review, where only they see it."""
        reply = self.api.whole_query(self.repo, PENDING_REVIEW, number=number)
        if reply.read(payloads.Counted, "data", "repository", "pullRequest", "reviews").total_count:
            raise PendingReviewError(Ref(self.repo, number))

    def resolve(self, thread_id: str) -> None:
        reply = self.api.mutate(self.repo, RESOLVE, needs=WITH_CONTENTS, id=thread_id)
        reply.read(payloads.Identified, "data", "done", "thread")

    def _item(self, method: str, path: str, fields: Mapping[str, Any]) -> Ref:
        return Ref(self.repo, self.api.rest(method, self.repo, path, json=fields).read(_Item).number)
