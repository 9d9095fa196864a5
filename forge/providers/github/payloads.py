"""Pydantic models of GitHub's replies to `queries`, and their conversion to observations."""

import hashlib
import json
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, AwareDatetime, Field

from compass.refs import Ref
from forge.observations import (
    Check,
    ForgeState,
    IssueObservation,
    PullRequestObservation,
    PullRequestSummary,
    Review,
    Thread,
)
from forge.providers.replies import CamelShape, Lenient, Nodes, Page
from forge.providers.replies import Number as Number
from forge.providers.replies import RepoName as RepoName

T = TypeVar("T")

ACTIONS = "github-actions"

Word = Annotated[str, AfterValidator(str.lower)]


class Named(CamelShape):
    name: str


class Identified(CamelShape):
    id: str


class Counted(CamelShape):
    total_count: int


class Actor(CamelShape):
    kind: str = Field(alias="__typename")
    login: str


class RepositoryName(CamelShape):
    name_with_owner: RepoName


class Repository(RepositoryName):
    database_id: int
    default_branch_ref: Named | None = None

    @property
    def default_branch(self) -> str:
        return self.default_branch_ref.name if self.default_branch_ref else ""


class Item(CamelShape):
    id: str
    full_database_id: int
    number: Number
    title: str
    url: str = Field(pattern="^https?://")
    created_at: AwareDatetime
    updated_at: AwareDatetime
    closed_at: AwareDatetime | None
    author: Actor | None

    def basics(self, repository: Repository, observed_at: datetime) -> dict[str, Any]:
        return self.model_dump(include={"url", "title", "created_at", "updated_at", "closed_at"}) | {
            "forge_id": str(self.full_database_id),
            "node_id": self.id,
            "ref": Ref(repository.name_with_owner, self.number),
            "repo_id": str(repository.database_id),
            "author": self.author.login if self.author else "",
            "observed_at": observed_at,
        }


class Issue(Item):
    issue_state: Literal["OPEN", "CLOSED"]
    state_reason: Word | None = None
    labels: Nodes[Named] | None

    def observation(self, repository: Repository, observed_at: datetime) -> IssueObservation:
        return IssueObservation(
            **self.basics(repository, observed_at),
            state=ForgeState(self.issue_state.lower()),
            labels=tuple(label.name for label in self.labels.nodes) if self.labels else (),
            cancelled=self.state_reason in ("not_planned", "duplicate"),
        )


class Workflow(Identified, Named):
    pass


class WorkflowRun(CamelShape):
    event: str
    workflow: Workflow


class CheckApp(CamelShape):
    database_id: int | None
    slug: str


class CheckSuite(Identified):
    app: CheckApp | None
    workflow_run: WorkflowRun | None


class CheckRun(CamelShape):
    database_id: int
    name: str
    status: Word
    conclusion: Word | None
    started_at: AwareDatetime | None
    completed_at: AwareDatetime | None
    details_url: str | None
    is_required: bool
    check_suite: CheckSuite

    def check(self) -> Check:
        app, run = self.check_suite.app, self.check_suite.workflow_run
        # Without "Actions: read" workflows have no names. The suite's id then keeps checks of one name apart.
        suite = self.check_suite.id if app is None or app.slug == ACTIONS else ""
        return Check(
            name=self.name,
            result=self.conclusion if self.conclusion and self.status == "completed" else self.status,
            required=self.is_required,
            check_run_id=self.database_id,
            app=app.slug if app else "",
            app_id=app.database_id if app else None,
            workflow=run.workflow.name if run else suite,
            event=run.event if run else "",
            url=self.details_url or "",
            workflow_id=run.workflow.id if run else "",
            suite=suite if app or run else "",
            started_at=self.started_at,
            completed_at=self.completed_at,
        )


class StatusContext(CamelShape):
    context: str
    state: Word
    target_url: str | None
    is_required: bool

    def check(self) -> Check:
        return Check(name=self.context, result=self.state, required=self.is_required, url=self.target_url or "")


class Rollup(CamelShape):
    contexts: Lenient[Page[Lenient[CheckRun | StatusContext]]]


class Commit(CamelShape):
    oid: str


class ReviewNode(Identified):
    state: Word
    submitted_at: AwareDatetime | None
    author_can_push_to_repository: bool
    author: Actor | None
    commit: Commit | None

    def review(self, submitted_at: datetime) -> Review:
        return Review(
            id=self.id,
            author=self.author.login if self.author else None,
            state=self.state,
            commit=self.commit.oid if self.commit else None,
            submitted_at=submitted_at,
            is_bot=self.author is not None and self.author.kind == "Bot",
            can_push=self.author_can_push_to_repository,
        )


class ThreadNode(Identified):
    path: str
    is_resolved: bool
    is_outdated: bool
    resolved_by: Actor | None

    def thread(self) -> Thread:
        by = self.resolved_by.login if self.resolved_by else None
        return Thread(id=self.id, path=self.path, resolved=self.is_resolved, outdated=self.is_outdated, resolved_by=by)


class Event(CamelShape):
    kind: Literal["HeadRefForcePushedEvent", "ReviewDismissedEvent"] = Field(alias="__typename")
    created_at: AwareDatetime
    review: Identified | None = None


class Dated(Identified):
    created_at: AwareDatetime


class ClosedIssue(CamelShape):
    number: Number
    repository: RepositoryName


class Stack(CamelShape):
    base_ref_name: str


class SummaryNode(CamelShape):
    number: Number
    title: str
    url: str
    state: Literal["OPEN", "CLOSED", "MERGED"]
    is_draft: bool
    updated_at: AwareDatetime
    head_ref_oid: str
    base_ref_name: str
    mergeable: str
    merge_state_status: Word
    review_decision: Word | None
    review_count: Any
    comment_count: Any
    resolutions: Any
    last_event: Any
    check_summary: Any

    @property
    def fingerprint(self) -> str:
        # Mergeability is left out because it turns unknown on every open pull request whenever their base moves.
        facts = self.model_dump(
            mode="json", include=SummaryNode.model_fields.keys() - {"mergeable", "merge_state_status"}
        )
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:32]

    @property
    def mergeable_state(self) -> str:
        return "dirty" if self.mergeable == "CONFLICTING" else self.merge_state_status

    def summary(self) -> PullRequestSummary:
        return PullRequestSummary(
            number=self.number,
            is_open=self.state == "OPEN",
            updated_at=self.updated_at,
            fingerprint=self.fingerprint,
            conflicting={"CONFLICTING": True, "MERGEABLE": False}.get(self.mergeable),
            mergeable_state=self.mergeable_state,
        )


class Lists(CamelShape):
    """The paged lists of a pull request. The reply for a later page has only one of them."""

    head_ref_oid: str
    status_check_rollup: Rollup | None = None
    reviews: Lenient[Page[Lenient[ReviewNode]]] = None
    review_threads: Lenient[Page[Lenient[ThreadNode]]] = None
    timeline_items: Lenient[Page[Lenient[Event]]] = None
    closing_issues_references: Lenient[Page[ClosedIssue | None]] = None

    def pages(self) -> dict[str, Page[Any]]:
        """By the names in `queries.lists_of`."""
        pages: dict[str, Page[Any] | None] = {
            "checks": self.status_check_rollup.contexts if self.status_check_rollup else None,
            "reviews": self.reviews,
            "threads": self.review_threads,
            "events": self.timeline_items,
            "closes": self.closing_issues_references,
        }
        return {name: page for name, page in pages.items() if page}


class PullRequest(Item, SummaryNode, Lists):
    head_ref_name: str
    head_repository: RepositoryName | None
    stack: Stack | None = None
    last_comments: Lenient[Nodes[Dated]] = None
    status_check_rollup: Rollup | None = Field()
    reviews: Lenient[Page[Lenient[ReviewNode]]] = Field()
    review_threads: Lenient[Page[Lenient[ThreadNode]]] = Field()
    timeline_items: Lenient[Page[Lenient[Event]]] = Field()

    def observation(self, repository: Repository, observed_at: datetime) -> PullRequestObservation:
        events = present(self.timeline_items)
        force_pushes = [event.created_at for event in events if event.kind == "HeadRefForcePushedEvent"]
        unmatched = [event.created_at for event in events if event.kind == "ReviewDismissedEvent" and not event.review]
        contexts = present(self.status_check_rollup.contexts if self.status_check_rollup else None)
        closes = present(self.closing_issues_references)
        return PullRequestObservation(
            **self.basics(repository, observed_at),
            state=ForgeState(self.state.lower()),
            draft=self.is_draft,
            head_sha=self.head_ref_oid,
            head_branch=self.head_ref_name,
            head_repo=self.head_repository.name_with_owner if self.head_repository else "",
            base_branch=self.base_ref_name,
            rules_branch=(self.stack or self).base_ref_name,
            mergeable_state=self.mergeable_state,
            checks=tuple(context.check() for context in contexts),
            reviews=tuple(each.review(each.submitted_at) for each in present(self.reviews) if each.submitted_at),
            threads=tuple(each.thread() for each in present(self.review_threads)),
            force_pushed_at=max(force_pushes, default=None),
            unmatched_dismissal_at=max(unmatched, default=None),
            closes=tuple(Ref(each.repository.name_with_owner, each.number) for each in closes),
            comments={each.id: each.created_at for each in self.last_comments.nodes} if self.last_comments else None,
            fingerprint=self.fingerprint,
            default_branch=repository.default_branch,
            reviews_satisfied=self.review_decision == "approved" if self.review_decision else None,
        )


class SurveyPage(Repository):
    open_issues: Counted | None = None
    open: Page[Lenient[SummaryNode]] | None = None
    closed: Page[Lenient[SummaryNode]] | None = None
    issues: Page[Lenient[Issue]] | None = None


def present(page: Page[T | None] | None) -> list[T]:
    """Returns the items that GitHub gave and Compass could read."""
    return [node for node in page.nodes if node] if page else []
