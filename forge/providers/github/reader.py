"""Reads the issues and pull requests that Compass stores."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from compass.refs import Ref
from forge.observations import IssueObservation, MergeRules, PullRequestSummary, Survey
from forge.providers.errors import ForgeError, NotFoundError, RateLimitedError
from forge.providers.github import payloads, queries, rules
from forge.providers.github.api import GitHubApi, error_path, graphql_failure
from forge.providers.github.issues import IssueAddress
from forge.providers.replies import Page, Reply, dig
from forge.providers.types import ReadResult

OPTIONAL_FIELDS = ("workflowRun", "headRepository", "closingIssuesReferences", "stack")
"""Fields whose refusal leaves a pull request's gate as it would have been."""


class RowReader:
    """The part of `CodeHost` that keeps stored rows fresh."""

    batch_size = 10  # GitHub gives up on a query after ten seconds.

    def __init__(self, api: GitHubApi) -> None:
        self.api = api

    def locate(self, repo: str) -> tuple[str, str]:
        """The repository's present name and its id."""
        found = self.api.query(repo, queries.LOCATE).read(payloads.Repository, "data", "repository")
        return found.name_with_owner, str(found.database_id)

    def survey(self, repo: str, *, since: datetime) -> Survey:
        """One request, unless the repository has over 50 open pull requests or has been busy since `since`."""
        return self._survey(repo, ("open", "closed", "issues"), {"since": since.isoformat(timespec="seconds")}, since)

    def open_issues(self, repo: str) -> tuple[IssueObservation, ...]:
        return self._survey(repo, ("issues",), {"states": ["OPEN"]}, None).issues

    def read(self, repo: str, numbers: Sequence[int]) -> dict[int, ReadResult]:
        """Reads up to `batch_size` issues and pull requests in full. One that fails is returned as its error."""
        native_stacks = not self.api.transport.is_enterprise_server
        reply = self.api.query(repo, queries.items(numbers, native_stacks=native_stacks))
        repository = reply.read(payloads.Repository, "data", "repository")
        readings: dict[int, ReadResult] = {}
        for number in numbers:
            try:
                readings[number] = self._item(repo, repository, reply, number)
            except RateLimitedError:
                raise
            except ForgeError as error:
                readings[number] = error
        return readings

    def trace(self, ref: Ref) -> Ref | None:
        """Uses REST, which redirects to a transferred issue."""
        try:
            return self.api.rest("GET", ref.repo, f"/issues/{ref.number}").read(IssueAddress).ref
        except NotFoundError:
            return None

    def merge_rules(self, repo: str, branch: str) -> MergeRules:
        return rules.read_rules(self.api, repo, branch)

    def _survey(self, repo: str, lists: Sequence[str], issue_filter: dict[str, Any], since: datetime | None) -> Survey:
        cursors: dict[str, str | None] = dict.fromkeys(lists)
        summaries: dict[int, PullRequestSummary] = {}
        issues: list[IssueObservation] = []
        sent_at, unreadable = [], 0
        for _ in self.api.transport.page_budget():
            wanted = {name: name in cursors for name in ("open", "closed", "issues")}
            after = {f"{name}After": cursor for name, cursor in cursors.items()}
            reply = self.api.query(repo, queries.SURVEY, issueFilter=issue_filter, **wanted, **after)
            sent_at.append(reply.sent_at)
            page = reply.read(payloads.SurveyPage, "data", "repository")
            if any(getattr(page, name) is None for name in cursors):
                raise reply.failure("left a list out of its reply")
            unreadable += sum(getattr(page, name).nodes.count(None) for name in cursors)
            closed = [node.summary() for node in _present(page.closed)]
            summaries |= {
                summary.number: summary for summary in (*(node.summary() for node in _present(page.open)), *closed)
            }
            issues += [node.observation(page, reply.sent_at) for node in _present(page.issues)]
            cursors = {name: cursor for name in cursors if (cursor := getattr(page, name).next_cursor)}
            if since and closed and closed[-1].updated_at < since:
                cursors.pop("closed", None)
            if not cursors:
                break
        return Survey(
            repo=page.name_with_owner,
            repo_id=str(page.database_id),
            default_branch=page.default_branch,
            summaries=tuple(summaries.values()),
            issues=tuple(issues),
            open_issue_count=page.open_issues.total_count,
            unreadable=unreadable,
            observed_at=sent_at[0],
        )

    def _item(self, repo: str, repository: payloads.Repository, reply: Reply, number: int) -> ReadResult:
        path = ("data", "repository", queries.alias(number))
        _raise_errors_under(reply, queries.alias(number), Ref(repo, number))
        if dig(reply.json, *path, "__typename") == "Issue":
            return reply.read(payloads.Issue, *path).observation(repository, reply.sent_at)
        pull_request = reply.read(payloads.PullRequest, *path)
        for name, page in pull_request.pages().items():
            if page.next_cursor:
                page.nodes.extend(self._later_pages(repo, pull_request, name, page.next_cursor))
        return pull_request.observation(repository, reply.sent_at)

    def _later_pages(self, repo: str, pull_request: payloads.PullRequest, name: str, cursor: str | None) -> list[Any]:
        nodes = []
        for _ in self.api.transport.page_budget():
            reply = self.api.query(repo, queries.next_page(pull_request.number, name), after=cursor)
            _raise_errors_under(reply, "pullRequest", Ref(repo, pull_request.number))
            later = reply.read(payloads.Lists, "data", "repository", "pullRequest")
            page = later.pages().get(name)
            if page is None or later.head_ref_oid != pull_request.head_ref_oid:
                raise reply.failure(f"changed {repo}#{pull_request.number} between two pages")
            nodes += page.nodes
            if not (cursor := page.next_cursor):
                break
        return nodes


def _present(page: Page[Any] | None) -> list[Any]:
    return [node for node in page.nodes if node] if page else []


def _raise_errors_under(reply: Reply, key: str, ref: Ref) -> None:
    """Raises if a field of the item failed, since its null would be read as, say, a pull request with no checks."""
    for error in reply.graphql_errors:
        path = error_path(error)
        if path == ["repository", key] and error.get("type") == "NOT_FOUND":
            raise NotFoundError(f"GitHub has no {ref}.")
        excused = error.get("type") == "FORBIDDEN" and any(field in path for field in OPTIONAL_FIELDS)
        if path[:2] in ([], ["repository", key]) and not excused:
            raise graphql_failure(reply, error)
