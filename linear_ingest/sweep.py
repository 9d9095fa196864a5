"""Reads Linear's issues, for a sweep or a refresh, and stores those that Compass follows."""

from collections.abc import Collection, Iterable

from django.utils import timezone

from compass.core.tenancy import tenant_scope
from forge import refreshes, sweeps
from forge.models import Issue, Repository, Service, Subscription
from forge.models.rows import OPEN
from forge.observations import IssueObservation
from forge.providers import connections
from forge.providers.errors import ForgeError
from forge.providers.linear import Linear, LinearProvider
from forge.providers.linear.reader import find_team
from forge.services import access, names, rows
from linear_ingest.services import archive_done_issues


@sweeps.sweeper(Service.LINEAR)
def sweep(subscription: Subscription, window: sweeps.Window) -> list[ForgeError]:
    tenant_id, started = subscription.tenant_id, timezone.now()
    with tenant_scope(tenant_id):
        archive_done_issues()
        team = subscription.repository
    client = _client(tenant_id)
    if team and not window.full:
        _store(tenant_id, client.changed_issues(window.since))
        with tenant_scope(tenant_id):
            rows.confirm(Issue.objects.filter(OPEN, repository=team), started)
        return []
    team = _locate(client, subscription, team)
    seen = _store(tenant_id, client.team_issues(team.forge_id, finished_since=window.since))
    if subscription.cursor:
        seen |= _store(tenant_id, client.changed_issues(subscription.cursor - sweeps.MARGIN))
    with tenant_scope(tenant_id):
        missing = {*Issue.objects.filter(OPEN, repository=team).values_list("forge_id", flat=True)} - seen
    read_targets(tenant_id, "", missing)
    return []


@refreshes.reader(Service.LINEAR)
def read_targets(tenant_id: int, repo: str, targets: Collection[str]) -> None:
    """The targets are ids of issues in any team, so `repo` is empty."""
    asked_at = timezone.now()
    seen = _store(tenant_id, _client(tenant_id).issues_by_id(sorted(targets)))
    with tenant_scope(tenant_id):
        for row in Issue.objects.filter(service=Service.LINEAR, forge_id__in={*targets} - seen):
            rows.mark_gone(row, asked_at)


def _client(tenant_id: int) -> Linear:
    return LinearProvider().client(tenant_id, connections.stored(tenant_id, Service.LINEAR))


def _locate(client: Linear, subscription: Subscription, known: Repository | None) -> Repository:
    asked_at = timezone.now()
    organization, teams = client.workspace()
    team = next((each for each in teams if known and each.id == known.forge_id), None)
    team = team or find_team(teams, subscription.repo)
    with tenant_scope(subscription.tenant_id):
        access.set_workspace(organization.url_key)
        return names.link_subscription(subscription, team.key, team.id, asked_at)


def _store(tenant_id: int, issues: Iterable[IssueObservation]) -> set[str]:
    """Returns the ids of all that Linear listed, followed or not."""
    with tenant_scope(tenant_id):
        teams = Subscription.objects.filter(service=Service.LINEAR).values_list("repo", "repository__forge_id")
        followed = {each for pair in teams for each in pair}
    seen = set()
    for issue in issues:
        seen.add(issue.forge_id)
        with tenant_scope(tenant_id):
            stored = Issue.objects.filter(service=Service.LINEAR, forge_id=issue.forge_id)
            if {issue.ref.repo, issue.repo_id} & followed or stored.exists():
                rows.store_issue(issue, service=Service.LINEAR)
    return seen
