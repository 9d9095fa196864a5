"""Sweeps a repository: finds what changed with one cheap survey, and reads only that in full."""

from collections.abc import Collection
from functools import partial

from django.db.models import Q
from django.utils import timezone

from compass.core.tenancy import tenant_scope
from forge import refreshes, sweeps
from forge.models import Issue, PullRequest, Repository, Service, Subscription
from forge.models.rows import OPEN
from forge.observations import IssueObservation, PullRequestSummary, Survey
from forge.providers import registry
from forge.providers.errors import ForgeError, PermanentError, RetryableError
from forge.services import names, rows, stacks
from forge.sync.items import RECHECK, refresh

SURVEY = "survey"
"""A refresh target: anything in the repository may have changed."""


def register(service: str) -> None:
    """Has this module run the sweeps and refreshes of that code host."""
    sweeps.sweeper(service)(partial(_survey, recheck=True))
    refreshes.reader(service)(partial(_read_targets, service))


def _survey(subscription: Subscription, window: sweeps.Window, *, recheck: bool) -> list[ForgeError]:
    """With `recheck`, looks again soon where the forge has not yet worked out whether there are conflicts."""
    tenant_id, service = subscription.tenant_id, subscription.service
    survey = registry.code_host(tenant_id, service).survey(subscription.repo, since=window.since)
    with tenant_scope(tenant_id):
        repository = names.link_subscription(subscription, survey.repo, survey.repo_id, survey.observed_at)
        stacks.set_default_branch(repository, survey.default_branch)
        numbers = _worth_reading(repository, survey, window)
        if recheck and any(summary.is_open and summary.conflicting is None for summary in survey.summaries):
            refreshes.request(service, repository.name, [RECHECK], urgent=False)
    errors = refresh(tenant_id, service, repository.name, numbers, recheck=recheck) + _sweep_issues(
        repository, survey, window
    )
    if survey.unreadable:
        errors.append(
            RetryableError(f"{Service(service).label} listed items that Compass cannot read ({survey.unreadable}).")
        )
    return errors


def _read_targets(service: str, tenant_id: int, repo: str, targets: Collection[str]) -> None:
    """A target is `SURVEY`, `RECHECK`, a number, or `@` and a commit."""
    numbers = {int(target) for target in targets if target.isdigit()}
    with tenant_scope(tenant_id):
        repository = Q(repository__name=repo) | Q(repository__former_names__contains=[repo])
        commits = [target[1:] for target in targets if target.startswith("@")]
        numbers.update(
            PullRequest.objects.filter(OPEN, repository, service=service, head_sha__in=commits).values_list(
                "number", flat=True
            )
        )
        subscription = Subscription.objects.filter(Q(repo=repo) | repository, service=service).first()
    errors = refresh(tenant_id, service, repo, numbers)
    if subscription and (SURVEY in targets or RECHECK in targets):
        window = sweeps.Window(sweeps.window_of(subscription, timezone.now()).since, full=False)
        errors += _survey(subscription, window, recheck=SURVEY in targets)
    if errors:
        raise errors[0]


def _worth_reading(repository: Repository, survey: Survey, window: sweeps.Window) -> set[int]:
    """Returns the numbers of the pull requests to read in full, and marks the others as confirmed."""
    stored = PullRequest.objects.filter(repository=repository)
    listed = {summary.number: summary for summary in survey.summaries}
    known = stored.filter(OPEN | Q(number__in=listed)).only("number", "fingerprint", "mergeable_state")
    by_number = {row.number: row for row in known}
    unchanged = {number for number, row in by_number.items() if number in listed and _agree(row, listed[number])}
    rows.confirm(stored.filter(number__in=unchanged), survey.observed_at)
    is_open = {number for number, summary in listed.items() if summary.is_open}
    recent = {number for number, summary in listed.items() if summary.updated_at >= window.since}
    return ((is_open | recent | by_number.keys()) - unchanged) | (is_open if window.full else set())


def _agree(row: PullRequest, summary: PullRequestSummary) -> bool:
    conflicting = None if row.mergeable_state == "unknown" else row.mergeable_state == "dirty"
    same_conflicts = not summary.is_open or summary.conflicting in (None, conflicting)
    same_state = not summary.is_open or summary.mergeable_state in ("unknown", row.mergeable_state)
    return row.fingerprint == summary.fingerprint and same_conflicts and same_state


def _sweep_issues(repository: Repository, survey: Survey, window: sweeps.Window) -> list[ForgeError]:
    """An issue that is deleted or transferred is in no list of changes, but the count of open issues reveals it."""
    if survey.issues_refused:
        return [PermanentError(survey.issues_refused)]
    tenant_id, service = repository.tenant_id, repository.service
    still_open = Issue.objects.filter(OPEN, repository=repository)
    _store(tenant_id, service, survey.issues)
    with tenant_scope(tenant_id):
        adds_up = still_open.count() == survey.open_issue_count
        if adds_up and not (window.full and survey.open_issue_count):
            rows.confirm(still_open, survey.observed_at)
            return []
    listed = registry.code_host(tenant_id, service).open_issues(repository.name)
    _store(tenant_id, service, listed)
    with tenant_scope(tenant_id):
        missing = {*still_open.values_list("number", flat=True)} - {issue.ref.number for issue in listed}
    return refresh(tenant_id, service, repository.name, missing)


def _store(tenant_id: int, service: str, issues: Collection[IssueObservation]) -> None:
    for issue in issues:
        with tenant_scope(tenant_id):
            rows.store_issue(issue, service=service)
