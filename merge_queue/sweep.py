"""Reads queue entries, after a pull request is refreshed and with every sweep of its repository."""

from collections.abc import Collection
from urllib.parse import urlsplit

from django.db.models import Q
from django.utils import timezone

from compass.core.tenancy import tenant_scope
from forge import refreshes, sweeps
from forge.models import PullRequest, Service, Subscription
from forge.models.rows import OPEN
from forge.observations import QueueState
from forge.providers import connections
from forge.providers.errors import ForgeError
from forge.services import health, rows
from forge.sync.items import refresh
from merge_queue.models import MergeQueue
from merge_queue.providers import BATCH_SIZE, Candidate, Provider
from merge_queue.providers.registry import KINDS
from merge_queue.services import READER

IN_FLIGHT = Q(merge_queue_state__in=[QueueState.QUEUED, QueueState.TESTING]) | Q(queue_entry__may_recover=True)


@sweeps.after_sweep
def sweep(subscription: Subscription) -> list[ForgeError]:
    with tenant_scope(subscription.tenant_id):
        queue = MergeQueue.objects.select_related("subscription").filter(subscription=subscription).first()
    if queue is None:
        return []
    only_entries = KINDS[queue.provider].shows_on_pull_request and not queue.is_failing
    try:
        _read(queue, OPEN & IN_FLIGHT if only_entries else OPEN)
    except ForgeError as error:
        return [error]
    return []


@refreshes.reader(READER)
def read_targets(tenant_id: int, repo: str, targets: Collection[str]) -> None:
    with tenant_scope(tenant_id):
        queue = MergeQueue.objects.select_related("subscription").filter(subscription__repo=repo).first()
    if queue:
        _read(queue, Q(number__in=[int(target) for target in targets]) & (OPEN | Q(queue_entry__isnull=False)))


def _read(queue: MergeQueue, wanted: Q) -> None:
    with tenant_scope(queue.tenant_id):
        found = queue.pull_requests().filter(wanted).order_by("number")
        for retargeted in found.filter(queue_entry__isnull=False).exclude(base_branch=queue.branch):
            rows.set_queue_entry(retargeted.pk, None, timezone.now())
        candidates = list(found.filter(base_branch=queue.branch).only("number", "url", "queue_entry"))
    if not candidates:
        return
    failure = None
    try:
        connection = connections.stored(queue.tenant_id, Service(queue.provider))
        provider = KINDS[queue.provider].connect(connection, urlsplit(candidates[0].url).netloc)
        for start in range(0, len(candidates), BATCH_SIZE):
            _read_batch(queue, provider, candidates[start : start + BATCH_SIZE])
    except ForgeError as error:
        failure = error
    with tenant_scope(queue.tenant_id):
        health.record(queue.provider, queue, failure)
    if failure:
        raise failure


def _read_batch(queue: MergeQueue, provider: Provider, batch: list[PullRequest]) -> None:
    repo, asked_at = queue.subscription.repo, timezone.now()
    entries = provider.entries(repo, queue.branch, [Candidate(row.number, row.entry) for row in batch])
    changed = {row: entries[row.number] for row in batch if entries.get(row.number, row.entry) != row.entry}
    # A pull request that was merged or closed by hand leaves the queue too, which must not be reported as a removal.
    left = [row.number for row, entry in changed.items() if entry and entry.state == QueueState.REMOVED]
    if left and (errors := refresh(queue.tenant_id, queue.subscription.service, repo, left)):
        raise errors[0]
    with tenant_scope(queue.tenant_id):
        if MergeQueue.objects.filter(pk=queue.pk, provider=queue.provider, branch=queue.branch).exists():
            for row, entry in changed.items():
                rows.set_queue_entry(row.pk, entry, asked_at)
