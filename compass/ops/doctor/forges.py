"""Checks of one tenant: its credentials and their permissions, its webhooks and its mirrors."""

from collections.abc import Iterator
from datetime import timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import Q
from django.utils import timezone
from django.utils.timesince import timesince
from pydantic import BaseModel

from compass.core.models import Tenant
from compass.core.tenancy import tenant_scope
from compass.ops.doctor.findings import Finding, fail, ok, warn
from forge import connections
from forge.clients.failures import ForgeError, PermanentError
from forge.clients.github import GitHub
from forge.clients.linear.client import find_team
from forge.clients.transport import Call
from forge.models import Connection, PullRequest, Service, Subscription
from forge.models.rows import OPEN
from merge_queue.models import MergeQueue, ProviderName
from merge_queue.providers import Candidate
from merge_queue.providers.trunk import Trunk
from mirroring.models import Mirror, MirrorSetting, Mode, State

STUCK_AFTER = timedelta(minutes=5)
QUIET_AFTER = timedelta(days=7)

_READS = ("metadata", "pull_requests", "issues", "checks", "statuses", "contents")
_COMMENTS = ("pull_requests", "issues")
_ENTER_AGAIN = "Enter the credentials again, with `compass seed_forges` or under Connections in /admin/."


class _Installation(BaseModel):
    permissions: dict[str, str]


def examine(tenant: Tenant) -> Iterator[Finding]:
    with tenant_scope(tenant.pk):
        stored = list(Connection.objects.order_by("service"))
        subscriptions = list(Subscription.objects.order_by("repo"))
        mirrors = _mirrors()
    for connection in stored:
        followed = [each for each in subscriptions if each.service == connection.service]
        check = {Service.GITHUB: _github, Service.LINEAR: _linear, Service.TRUNK: _trunk}[Service(connection.service)]
        try:
            yield from check(connection, followed)
        except ForgeError as error:
            yield _refused(str(connection), error, _ENTER_AGAIN)
        if followed:
            yield _webhooks(tenant, connection)
    yield mirrors


def _github(connection: Connection, followed: list[Subscription]) -> Iterator[Finding]:
    github = connections.github(connection.tenant_id, connection)
    github.api.check_credential()
    yield ok("GitHub", "It accepts the credentials.")
    for subscription in followed:
        repo = subscription.repo
        try:
            if connection.client_id and (missing := _missing_permissions(github, subscription)):
                mend = "Add that in the App's settings on GitHub, and have the repository's owner approve it."
                yield fail(repo, f"The App lacks {', '.join(missing)}.", mend)
                continue
            github.survey(repo, since=timezone.now())
        except ForgeError as error:
            yield _refused(repo, error, "Give the credentials access to it on GitHub, or unsubscribe in /admin/.")
        else:
            yield _readable(subscription)


def _missing_permissions(github: GitHub, subscription: Subscription) -> list[str]:
    """Only an App can ask what it may do. A token's limits show when it is used."""
    api = github.api
    api.identity.caller_for(subscription.repo)  # Explains an App that is not installed there.
    call = Call("GET", f"{api.transport.api_url}/repos/{subscription.repo}/installation")
    granted = api.transport.request(call, api.identity).read(_Installation).permissions
    needed = dict.fromkeys(_READS, "read")
    with tenant_scope(subscription.tenant_id):
        if MirrorSetting.objects.filter(subscription=subscription).exclude(mode=Mode.OFF).exists():
            needed |= dict.fromkeys(_COMMENTS, "write")
    return [f"{name}: {level}" for name, level in needed.items() if granted.get(name) not in (level, "write")]


def _linear(connection: Connection, followed: list[Subscription]) -> Iterator[Finding]:
    _, teams = connections.linear(connection.tenant_id, connection).workspace()
    yield ok("Linear", "It accepts the credentials.")
    for subscription in followed:
        try:
            find_team(teams, subscription.repo)
        except ForgeError as error:
            yield _refused(subscription.repo, error, "Give the credentials that team, or unsubscribe in /admin/.")
        else:
            yield _readable(subscription)


def _trunk(connection: Connection, followed: list[Subscription]) -> Iterator[Finding]:
    """Trunk can only be asked about a pull request."""
    token = connections.reveal(connection.secret)
    with tenant_scope(connection.tenant_id):
        queues = MergeQueue.objects.filter(provider=ProviderName.TRUNK).values_list("subscription__repo", "branch")
        found = [PullRequest.objects.filter(OPEN, repo=repo, base_branch=branch).first() for repo, branch in queues]
    if not (samples := [each for each in found if each]):
        yield warn("Trunk", "The token was not tried.", "Run this again when a pull request for its queue is open.")
    for sample in samples:
        trunk = Trunk(connection.api_url, token, github_host=urlsplit(sample.url).netloc)
        trunk.entries(sample.repo, sample.base_branch, [Candidate(sample.number)])
        yield ok("Trunk", f"It answers for {sample.repo}.")


def _readable(subscription: Subscription) -> Finding:
    if subscription.is_failing:
        detail = f"It can be reached, but its last sweep failed: {subscription.last_error}"
        return warn(subscription.repo, detail, "Run `compass sync_forges` to see whether that lasts.")
    return ok(subscription.repo, "It can be read.")


def _refused(subject: str, error: ForgeError, mend: str) -> Finding:
    passing = "Check the network and the connection's API address, or try again later."
    return fail(subject, str(error), mend if isinstance(error, PermanentError) else passing)


def _webhooks(tenant: Tenant, connection: Connection) -> Finding:
    """Never a failure, as sweeps bring the same news within two minutes."""
    subject, last = f"{connection} webhooks", connection.last_webhook_at
    point = f"{connection}'s webhook at {settings.BASE_URL}/webhooks/{connection.service}/{tenant}"
    if not connection.webhook_secret:
        mend = f"Set COMPASS_{connection.service.upper()}_WEBHOOK_SECRET, run `compass seed_forges`, and point {point}."
        return warn(subject, "There is no secret, so changes take up to two minutes to show.", mend)
    if last is None or timezone.now() - last > QUIET_AFTER:
        detail = f"None has arrived for {timesince(last)}." if last else "None has arrived."
        return warn(subject, detail, f"Point {point}, with the same secret.")
    return ok(subject, f"The last arrived {timesince(last)} ago.")


def _mirrors() -> Finding:
    overdue = Q(state=State.PENDING, due_at__lt=timezone.now() - STUCK_AFTER)
    stuck = Mirror.objects.filter(overdue | Q(state=State.FAILED)).order_by("created_at")
    if (oldest := stuck.first()) is None:
        return ok("Mirrors", "None is stuck.")
    detail = f"{stuck.count()} stuck. The oldest is for {oldest.ref}: {oldest.error or 'No worker has taken it.'}"
    return fail("Mirrors", detail, "Mend what else fails here. They are tried again hourly, or at once with Retry.")
