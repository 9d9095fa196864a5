"""Finds what changed in a repository with one cheap query, and reads only that."""

from collections.abc import Collection

from django.db.models import Q
from django.utils import timezone

from compass.core.tenancy import tenant_scope
from forge import connections, hints, sweeps
from forge.clients.failures import ForgeError, RetryableError
from forge.github.refresh import RECHECK, refresh
from forge.models import Issue, PullRequest, Repository, Service, Subscription
from forge.models.rows import OPEN
from forge.observations import IssueObservation, Pulse, Survey
from forge.services import names, rows

SURVEY = "survey"
"""A hint's target: anything in the repository may have changed."""


@sweeps.sweeper(Service.GITHUB)
def sweep(subscription: Subscription, window: sweeps.Window) -> list[ForgeError]:
    return _survey(subscription, window, recheck=True)


def _survey(subscription: Subscription, window: sweeps.Window, *, recheck: bool) -> list[ForgeError]:
    tenant_id = subscription.tenant_id
    survey = connections.github(tenant_id).survey(subscription.repo, since=window.since)
    with tenant_scope(tenant_id):
        repository = names.place_subscription(subscription, survey.repo, survey.repo_id, survey.observed_at)
        Repository.objects.filter(pk=repository.pk).update(default_branch=survey.default_branch)
        numbers = _worth_reading(repository, survey, window)
        if recheck and any(pulse.is_open and pulse.conflicting is None for pulse in survey.pulses):
            hints.leave(Service.GITHUB, repository.name, [RECHECK], urgent=False)
    errors = refresh(tenant_id, repository.name, numbers, recheck=recheck) + _sweep_issues(repository, survey, window)
    if survey.unreadable:
        errors.append(RetryableError(f"GitHub listed items that Compass cannot read ({survey.unreadable})."))
    return errors


@hints.reader(Service.GITHUB)
def read_targets(tenant_id: int, repo: str, targets: Collection[str]) -> None:
    """A target is `SURVEY`, `RECHECK`, a number, or `@` and a commit."""
    numbers = {int(target) for target in targets if target.isdigit()}
    with tenant_scope(tenant_id):
        repository = Q(repository__name=repo) | Q(repository__former_names__contains=[repo])
        commits = [target[1:] for target in targets if target.startswith("@")]
        numbers.update(
            PullRequest.objects.filter(OPEN, repository, head_sha__in=commits).values_list("number", flat=True)
        )
        subscription = Subscription.objects.filter(Q(repo=repo) | repository).first()
    errors = refresh(tenant_id, repo, numbers)
    if subscription and (SURVEY in targets or RECHECK in targets):
        window = sweeps.Window(sweeps.window_of(subscription, timezone.now()).since, full=False)
        errors += _survey(subscription, window, recheck=SURVEY in targets)
    if errors:
        raise errors[0]


def _worth_reading(repository: Repository, survey: Survey, window: sweeps.Window) -> set[int]:
    """Confirms the other pull requests as it goes."""
    stored = PullRequest.objects.filter(repository=repository)
    listed = {pulse.number: pulse for pulse in survey.pulses}
    known = stored.filter(OPEN | Q(number__in=listed)).only("number", "fingerprint", "mergeable_state")
    by_number = {row.number: row for row in known}
    unchanged = {number for number, row in by_number.items() if number in listed and _agree(row, listed[number])}
    rows.confirm(stored.filter(number__in=unchanged), survey.observed_at)
    is_open = {number for number, pulse in listed.items() if pulse.is_open}
    recent = {number for number, pulse in listed.items() if pulse.updated_at >= window.since}
    return ((is_open | recent | by_number.keys()) - unchanged) | (is_open if window.full else set())


def _agree(row: PullRequest, pulse: Pulse) -> bool:
    conflicting = None if row.mergeable_state == "unknown" else row.mergeable_state == "dirty"
    same_conflicts = not pulse.is_open or pulse.conflicting in (None, conflicting)
    return row.fingerprint == pulse.fingerprint and same_conflicts


def _sweep_issues(repository: Repository, survey: Survey, window: sweeps.Window) -> list[ForgeError]:
    """An issue that is deleted or transferred shows in no list of changes, but it upsets the count."""
    tenant_id = repository.tenant_id
    still_open = Issue.objects.filter(OPEN, repository=repository)
    _store(tenant_id, survey.issues)
    with tenant_scope(tenant_id):
        adds_up = still_open.count() == survey.open_issue_count
        if adds_up and not (window.full and survey.open_issue_count):
            rows.confirm(still_open, survey.observed_at)
            return []
    listed = connections.github(tenant_id).open_issues(repository.name)
    _store(tenant_id, listed)
    with tenant_scope(tenant_id):
        missing = {*still_open.values_list("number", flat=True)} - {issue.ref.number for issue in listed}
    return refresh(tenant_id, repository.name, missing)


def _store(tenant_id: int, issues: Collection[IssueObservation]) -> None:
    for issue in issues:
        with tenant_scope(tenant_id):
            rows.store_issue(issue)
