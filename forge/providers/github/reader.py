"""Reads the issues and pull requests that Compass stores."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from compass.refs import Ref
from forge.observations import IssueObservation, MergeRules, PullRequestSummary, Remark, Survey
from forge.providers.errors import ForgeError, NotFoundError, RateLimitedError, TimedOutError
from forge.providers.github import payloads, queries, remarks, rules
from forge.providers.github.api import PAGE_SIZE, GitHubApi, MissingPermissionError
from forge.providers.github.gaps import Gaps
from forge.providers.github.issues import IssueAddress
from forge.providers.replies import Reply, dig
from forge.providers.types import ReadResult

SURVEY_PAGE = 50
CLOSED_PAGE = 20
MOST_TIMEOUTS = 2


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
        changed = {"since": since.isoformat(timespec="seconds")}
        try:
            return self._survey(repo, ("open", "closed", "issues"), changed, since)
        except MissingPermissionError as refusal:
            if refusal.fields[1:] not in (["issues"], ["openIssues"]):
                raise
            return replace(self._survey(repo, ("open", "closed"), changed, since), issues_refused=str(refusal))

    def open_issues(self, repo: str) -> tuple[IssueObservation, ...]:
        return self._survey(repo, ("issues",), {"states": ["OPEN"]}, None).issues

    def read(self, repo: str, numbers: Sequence[int]) -> dict[int, ReadResult]:
        """Reads up to `batch_size` issues and pull requests in full. One that fails is returned as its error."""
        readings: dict[int, ReadResult] = {}
        timeouts = 0
        while waiting := [number for number in numbers if number not in readings]:
            try:
                readings |= self.api.smaller_on_timeout(repo, "Items", partial(self._read_some, repo, waiting))
            except TimedOutError as error:
                # Either the first is too large even alone, or GitHub is down and the rest would fail as well.
                readings[waiting[0]], timeouts = error, timeouts + 1
                if timeouts == MOST_TIMEOUTS:
                    if len(readings) == timeouts:
                        raise
                    readings |= dict.fromkeys(waiting, error)
        return readings

    def read_remarks(self, ref: Ref, ids: Sequence[str]) -> list[Remark]:
        return remarks.read(self.api, ref, ids)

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
            variables = {name: name in cursors for name in ("open", "closed", "issues")} | {
                **{f"{name}After": cursor for name, cursor in cursors.items()},
                "issueFilter": issue_filter,
                "countIssues": "issues" in lists,
            }
            reply = self.api.smaller_on_timeout(repo, "Survey", partial(self._survey_page, repo, variables))
            sent_at.append(reply.sent_at)
            page = reply.read(payloads.SurveyPage, "data", "repository")
            if any(getattr(page, name) is None for name in cursors) or ("issues" in lists and not page.open_issues):
                raise reply.failure("left a list out of its reply")
            unreadable += sum(getattr(page, name).nodes.count(None) for name in cursors)
            closed = [node.summary() for node in payloads.present(page.closed)]
            summaries |= {
                summary.number: summary
                for summary in (*(node.summary() for node in payloads.present(page.open)), *closed)
            }
            issues += [node.observation(page, reply.sent_at) for node in payloads.present(page.issues)]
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
            open_issue_count=page.open_issues.total_count if page.open_issues else 0,
            unreadable=unreadable,
            observed_at=sent_at[0],
        )

    def _survey_page(self, repo: str, variables: dict[str, Any], divisor: int) -> Reply:
        sizes = {"first": SURVEY_PAGE // divisor, "firstClosed": CLOSED_PAGE // divisor}
        return self.api.query(repo, queries.SURVEY, **sizes, **variables)

    def _read_some(self, repo: str, waiting: Sequence[int], divisor: int) -> dict[int, ReadResult]:
        numbers = waiting[: self.batch_size // divisor]
        document = queries.items(numbers, native_stacks=not self.api.transport.is_enterprise_server)
        reply = self.api.query(repo, document, first=PAGE_SIZE // divisor)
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

    def _item(self, repo: str, repository: payloads.Repository, reply: Reply, number: int) -> ReadResult:
        path, gaps = ("data", "repository", queries.alias(number)), Gaps(Ref(repo, number))
        gaps.note_errors(reply, queries.alias(number))
        if dig(reply.json, *path, "__typename") == "Issue":
            return reply.read(payloads.Issue, *path).observation(repository, reply.sent_at)
        pull_request = reply.read(payloads.PullRequest, *path)
        for name, page in pull_request.pages().items():
            if page.next_cursor:
                page.nodes.extend(self._later_pages(pull_request, name, page.next_cursor, gaps))
        gaps.note_nulls(pull_request)
        return gaps.mark(pull_request.observation(repository, reply.sent_at))

    def _later_pages(self, pull_request: payloads.PullRequest, name: str, cursor: str | None, gaps: Gaps) -> list[Any]:
        repo, document, nodes = gaps.ref.repo, queries.next_page(pull_request.number, name), []

        def ask(divisor: int) -> Reply:
            return self.api.query(repo, document, first=PAGE_SIZE // divisor, after=cursor)

        for _ in self.api.transport.page_budget():
            reply = self.api.smaller_on_timeout(repo, "NextPage", ask)
            gaps.note_errors(reply, "pullRequest")
            later = reply.read(payloads.Lists, "data", "repository", "pullRequest")
            page = later.pages().get(name)
            if page is None or later.head_ref_oid != pull_request.head_ref_oid:
                raise reply.failure(f"changed {gaps.ref} between two pages")
            nodes += page.nodes
            if not (cursor := page.next_cursor):
                break
        return nodes
