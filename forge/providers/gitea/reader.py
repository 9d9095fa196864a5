"""Reads the issues and pull requests that Compass stores."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import takewhile

from django.utils import timezone

from compass.refs import Ref
from forge.observations import IssueObservation, MergeRules, PullRequestSummary, Remark, Survey
from forge.providers.errors import ForgeError, NotFoundError, RateLimitedError, RetryableError
from forge.providers.gitea import remarks, rules
from forge.providers.gitea.api import GiteaApi
from forge.providers.gitea.observer import Observer, closed_fingerprint
from forge.providers.gitea.payloads import Issue, PullRequest, Repository
from forge.providers.types import ReadResult


class RowReader:
    """The part of `CodeHost` that keeps stored rows fresh."""

    batch_size = 10

    def __init__(self, api: GiteaApi) -> None:
        self.api = api

    def survey(self, repo: str, *, since: datetime) -> Survey:
        """Costs at least two requests for each open pull request, as no list has their checks or reviews."""
        started, repository = timezone.now(), self.api.repository(repo)
        return Survey(
            repo=repository.full_name,
            repo_id=str(repository.id),
            default_branch=repository.default_branch,
            summaries=tuple(self._summaries(repository, since)) if repository.lists_pull_requests else (),
            issues=self._issues(repository, state="all", since=since.isoformat(timespec="seconds")),
            open_issue_count=repository.open_issues_count if repository.internal_tracker else 0,
            unreadable=0,
            observed_at=started,
        )

    def open_issues(self, repo: str) -> tuple[IssueObservation, ...]:
        return self._issues(self.api.repository(repo), state="open")

    def read(self, repo: str, numbers: Sequence[int]) -> dict[int, ReadResult]:
        repository = self.api.repository(repo)
        observer = Observer(self.api, repository)
        readings: dict[int, ReadResult] = {}
        for number in numbers:
            asked_at = timezone.now()
            try:
                found = self.issue_or_pull_request(repository, number)
                if isinstance(found, Issue):
                    readings[number] = found.observation(repository, asked_at)
                else:
                    readings[number] = observer.with_comments(observer.observe(found, asked_at), found)
            except ForgeError as error:
                self._raise_if_not_alone(repository, error)
                readings[number] = error
        return readings

    def read_remarks(self, ref: Ref, ids: Sequence[str]) -> list[Remark]:
        return remarks.read(self.api, ref, ids)

    def trace(self, ref: Ref) -> Ref | None:
        """An issue moves only with its repository."""
        try:
            repository = self.api.repository(ref.repo)
            return Ref(repository.full_name, self.issue_or_pull_request(repository, ref.number).number)
        except NotFoundError:
            return None

    def merge_rules(self, repo: str, branch: str) -> MergeRules:
        return rules.read(self.api, self.api.repository(repo), branch).merge_rules()

    def issue_or_pull_request(self, repository: Repository, number: int) -> Issue | PullRequest:
        with suppress(NotFoundError):
            return self.api.get(f"{repository.path}/pulls/{number}").read(PullRequest)
        issue = self.api.get(f"{repository.path}/issues/{number}").read(Issue)
        if issue.pull_request is not None:
            raise RetryableError(f"Gitea both has and lacks the pull request {repository.full_name}#{number}.")
        return issue

    def _summaries(self, repository: Repository, since: datetime) -> Iterator[PullRequestSummary]:
        path, observer = f"{repository.path}/pulls", Observer(self.api, repository)
        for pull in self.api.every(PullRequest, path, state="open", sort="oldest"):
            try:
                seen = observer.observe(pull, timezone.now())
            except ForgeError as error:
                self._raise_if_not_alone(repository, error)
                yield _summary(pull, "unread", "unknown")  # No row has that, so it is read, and its error reported.
            else:
                yield _summary(pull, seen.fingerprint, seen.mergeable_state)
        closed = self.api.every(PullRequest, path, state="closed", sort="recentupdate")
        for pull in takewhile(lambda pull: pull.updated_at >= since, closed):
            yield _summary(pull, closed_fingerprint(pull), "unknown")

    def _issues(self, repository: Repository, *, state: str, since: str = "") -> tuple[IssueObservation, ...]:
        if repository.internal_tracker is None:
            return ()
        asked_at = timezone.now()
        found = self.api.every(Issue, f"{repository.path}/issues", type="issues", state=state, since=since)
        return tuple(issue.observation(repository, asked_at) for issue in found)

    def _raise_if_not_alone(self, repository: Repository, error: ForgeError) -> None:
        """After one item has failed, checks that Gitea still answers, so that an outage is not waited out for each."""
        if isinstance(error, RateLimitedError):
            raise error
        self.api.repository(repository.full_name)


def _summary(pull: PullRequest, fingerprint: str, mergeable_state: str) -> PullRequestSummary:
    return PullRequestSummary(
        number=pull.number,
        is_open=pull.state == "open",
        updated_at=pull.updated_at,
        fingerprint=fingerprint,
        conflicting=None if mergeable_state == "unknown" else mergeable_state == "dirty",
    )
