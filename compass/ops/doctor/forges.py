"""Checks of one tenant: its credentials and their permissions, its webhooks and its mirrors."""

from collections.abc import Iterator
from datetime import timedelta
from urllib.parse import urlsplit

from django.db.models import Q
from django.utils import timezone
from django.utils.timesince import timesince

from compass.core.models import Tenant
from compass.core.tenancy import tenant_scope
from compass.ops.doctor.findings import Finding, fail, ok, warn
from forge import webhooks
from forge.models import Connection, Subscription
from forge.models.rows import OPEN
from forge.providers import connections, registry
from forge.providers.errors import ForgeError, PermanentError
from merge_queue.models import MergeQueue
from merge_queue.providers import Candidate
from merge_queue.providers.registry import KINDS
from mirroring.models import Mirror, MirrorSetting, Mode, State

STUCK_AFTER = timedelta(minutes=5)
QUIET_AFTER = timedelta(days=7)

_ENTER_AGAIN = "Enter the credentials again, in Settings > Connections or with `compass seed_forges`."


def examine(tenant: Tenant) -> Iterator[Finding]:
    with tenant_scope(tenant.pk):
        stored = list(Connection.objects.order_by("service"))
        mirrors = _mirrors()
    for connection in stored:
        yield from examine_connection(tenant, connection)
    yield mirrors


def examine_connection(tenant: Tenant, connection: Connection) -> Iterator[Finding]:
    """The Connections page shows these too."""
    with tenant_scope(tenant.pk):
        followed = list(Subscription.objects.filter(service=connection.service).order_by("repo"))
    try:
        yield from _forge(connection, followed) if connection.service in registry.forges() else _queues(connection)
    except ForgeError as error:
        yield _refused(str(connection), error, _ENTER_AGAIN)
    if followed:
        yield _webhooks(tenant, connection)


def _forge(connection: Connection, followed: list[Subscription]) -> Iterator[Finding]:
    client = registry.forges()[connection.service].client(connection.tenant_id, connection)
    client.check_credentials()
    yield ok(str(connection), "It accepts the credentials.")
    with tenant_scope(connection.tenant_id):
        mirrored = set(MirrorSetting.objects.exclude(mode=Mode.OFF).values_list("subscription", flat=True))
    for subscription in followed:
        repo = subscription.repo
        try:
            problem = client.check_access(repo, to_comment=subscription.pk in mirrored)
        except ForgeError as error:
            yield _refused(repo, error, f"Give the credentials access to it on {connection}, or unsubscribe it.")
        else:
            if problem:
                yield (fail if problem.fatal else warn)(repo, problem.detail, problem.remedy)
            if not (problem and problem.fatal):
                yield _readable(subscription)


def _queues(connection: Connection) -> Iterator[Finding]:
    """Tries a merge queue's token on one open pull request of each queue, since it can be asked nothing else."""
    connections.decrypt_secret(connection.secret)  # Fails under another secret key, even with no pull request to try.
    with tenant_scope(connection.tenant_id):
        queues = MergeQueue.objects.filter(provider=connection.service).select_related("subscription")
        found = [queue.pull_requests().filter(OPEN, base_branch=queue.branch).first() for queue in queues]
    name = str(connection)
    if not (samples := [each for each in found if each]):
        yield warn(name, "The token was not tried.", "Run this again when a pull request for its queue is open.")
    for sample in samples:
        provider = KINDS[connection.service].connect(connection, urlsplit(sample.url).netloc)
        provider.entries(sample.repo, sample.base_branch, [Candidate(sample.number)])
        yield ok(name, f"It answers for {sample.repo}.")


def _readable(subscription: Subscription) -> Finding:
    if subscription.is_failing:
        detail = f"It can be reached, but its last sweep failed: {subscription.last_error}"
        return warn(subscription.repo, detail, "Run `compass sync_forges` to see whether that lasts.")
    return ok(subscription.repo, "It can be read.")


def _refused(subject: str, error: ForgeError, mend: str) -> Finding:
    passing = "Check the network and the connection's API address, or try again later."
    return fail(subject, str(error), mend if isinstance(error, PermanentError) else passing)


def _webhooks(tenant: Tenant, connection: Connection) -> Finding:
    """Warns but never fails, since sweeps find the same changes within two minutes."""
    subject, last = f"{connection} webhooks", connection.last_webhook_at
    point = f"{connection}'s webhook at {webhooks.address(connection, tenant)}"
    if not connection.webhook_secret:
        variable = registry.PROVIDERS[connection.service].webhook_secret_variable
        mend = f"Set one in Settings > Connections, or with {variable} and `compass seed_forges`, and point {point}."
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
