"""Trunk's merge queue, through version 1 of its API."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from pydantic import AwareDatetime

from forge.models import Connection
from forge.observations import QueueEntry, QueueState
from forge.providers.connections import CLIENTS_KEPT, decrypt_secret
from forge.providers.errors import NotFoundError
from forge.providers.http import ApiRequest, Caller
from forge.providers.replies import CamelShape, Reply
from forge.providers.trunk import TrunkTransport
from merge_queue.providers import Candidate

STATES = {
    "not_ready": QueueState.QUEUED,
    "pending": QueueState.QUEUED,
    "testing": QueueState.TESTING,
    "tests_passed": QueueState.TESTING,
    "pending_failure": QueueState.FAILED,
    "failed": QueueState.FAILED,
    "cancelled": QueueState.REMOVED,
    "merged": QueueState.MERGED,
}
FINAL = ("failed", "cancelled", "merged")


class _Record(CamelShape):
    pr_number: int
    pr_sha: str
    state: str | None = None
    state_changed_at: AwareDatetime
    is_currently_submitted_to_queue: bool

    def entry(self) -> QueueEntry:
        word = (self.state or "").lower()
        withdrawn = word not in FINAL and not self.is_currently_submitted_to_queue
        return QueueEntry(
            state=QueueState.REMOVED if withdrawn else STATES.get(word, QueueState.QUEUED),
            provider_state=word,
            changed_at=self.state_changed_at,
            head_sha=self.pr_sha,
            may_recover=word == "pending_failure" and not withdrawn,
        )


class _Batch(CamelShape):
    pull_requests: list[_Record]


class Trunk:
    def __init__(self, api_url: str, token: str, *, github_host: str) -> None:
        self._transport = TrunkTransport(api_url)
        self._caller = Caller({"x-api-token": token})
        self._github_host = github_host

    def entries(self, repo: str, branch: str, candidates: Sequence[Candidate]) -> dict[int, QueueEntry | None]:
        numbers = [candidate.number for candidate in candidates]
        found = {record.pr_number: record.entry() for record in self._records(repo, branch, numbers)}
        return {number: found.get(number) for number in numbers}

    def _records(self, repo: str, branch: str, numbers: list[int]) -> list[_Record]:
        prs = [{"number": number} for number in numbers]
        with suppress(NotFoundError):
            return self._post("getSubmittedPullRequests", repo, branch, prs=prs).read(_Batch).pull_requests
        # A 404 does not say whether the queue or one pull request is unknown. Asking for each one tells them apart.
        records = []
        for pr in prs:
            with suppress(NotFoundError):
                records.append(self._post("getSubmittedPullRequest", repo, branch, pr=pr).read(_Record))
        if not records:
            raise NotFoundError(f"Trunk has no queue for {branch} in {repo}, or knows none of its pull requests.")
        return records

    def _post(self, operation: str, repo: str, branch: str, **members: Any) -> Reply:
        owner, name = repo.split("/")
        body = {"repo": {"host": self._github_host, "owner": owner, "name": name}, "targetBranch": branch, **members}
        return self._transport.request(
            ApiRequest("POST", f"{self._transport.api_url}/{operation}", json=body), self._caller
        )


def connect(connection: Connection, host: str) -> Trunk:
    return _client(connection.api_url, connection.secret, host)


@lru_cache(CLIENTS_KEPT)
def _client(api_url: str, encrypted_token: str, github_host: str) -> Trunk:
    return Trunk(api_url, decrypt_secret(encrypted_token), github_host=github_host)
