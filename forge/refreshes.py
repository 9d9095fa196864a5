"""Queues and runs refreshes: requests to read something on a forge again, mostly made by webhooks.

Requests about one repository gather in one `PendingRefresh` until none has come for a second, so that a burst costs one
read. A worker then claims its targets, and whatever arrives meanwhile waits for the next round.
"""

import logging
from collections.abc import Callable, Collection
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from compass.core.celery import app, enqueue
from compass.core.tenancy import current_tenant, lock, tenant_scope
from forge.models import PendingRefresh
from forge.providers.errors import ForgeError, PermanentError, RateLimitedError

logger = logging.getLogger(__name__)

QUIET = timedelta(seconds=1)
LONGEST_WAIT = timedelta(seconds=10)
CLAIM = timedelta(minutes=2)
FIRST_RETRY = timedelta(seconds=5)
MOST_FAILURES = 5
"""After this many retries the refresh is dropped, since a sweep is due by then."""

Reader = Callable[[int, str, Collection[str]], None]
"""Takes the tenant, the repository and the targets, outside any transaction. A `ForgeError` leads to a retry."""

READERS: dict[str, Reader] = {}


def reader(name: str) -> Callable[[Reader], Reader]:
    return lambda function: READERS.setdefault(name, function)


def request(reader: str, repo: str, targets: Collection[str], *, urgent: bool = True) -> None:
    """Asks `reader` to read the targets soon. If not `urgent`, they wait `LONGEST_WAIT` or for an urgent request."""
    if not targets:
        return
    now = timezone.now()
    pending = _locked(reader, repo) or PendingRefresh(reader=reader, repo=repo)
    was_due = pending.due_at if pending.targets else None
    if was_due is None:
        pending.waiting_since, pending.due_at = now, now + LONGEST_WAIT
    if urgent:
        pending.due_at = min(now + QUIET, pending.waiting_since + LONGEST_WAIT)
    pending.targets = sorted({*pending.targets, *targets})
    pending.save()
    if was_due is None or pending.due_at < was_due:
        _schedule(pending)


def schedule_overdue() -> None:
    """Sends a task for each retry that is due, and for each refresh whose task or worker was lost."""
    now = timezone.now()
    for pending in PendingRefresh.objects.filter(Q(claimed_until=None) | Q(claimed_until__lt=now), due_at__lt=now):
        _schedule(pending)


@app.task
def run_pending_refresh(tenant_id: int, reader: str, repo: str) -> None:
    run(tenant_id, reader, repo)


def run(tenant_id: int, reader: str, repo: str, *, early: bool = False) -> ForgeError | None:
    """Reads the pending targets if they are due, or regardless with `early`, unless another worker has them."""
    with tenant_scope(tenant_id):
        targets = _claim(reader, repo, early)
    if not targets:
        return None
    failure = None
    try:
        READERS[reader](tenant_id, repo, targets)
    except ForgeError as error:
        logger.warning("Could not read %s: %s", repo or reader, failure := error)
    with tenant_scope(tenant_id):
        _release(reader, repo, failure)
    return failure


def _claim(reader: str, repo: str, early: bool) -> list[str]:
    pending, now = _locked(reader, repo), timezone.now()
    if pending is None or (pending.claimed_until and pending.claimed_until > now):
        return []
    if pending.due_at > now and not early:
        _schedule(pending)
        return []
    pending.claimed, pending.targets, pending.claimed_until = (
        sorted({*pending.claimed, *pending.targets}),
        [],
        now + CLAIM,
    )
    pending.save()
    return pending.claimed


def _release(reader: str, repo: str, failure: ForgeError | None) -> None:
    if (pending := _locked(reader, repo)) is None:
        return
    if isinstance(failure, RateLimitedError):
        pending.due_at = pending.waiting_since = failure.retry_at
    elif failure and not isinstance(failure, PermanentError) and pending.failures < MOST_FAILURES:
        pending.due_at = pending.waiting_since = timezone.now() + FIRST_RETRY * 2**pending.failures
        pending.failures += 1
    else:
        pending.claimed, pending.failures = [], 0
    pending.targets, pending.claimed, pending.claimed_until = sorted({*pending.targets, *pending.claimed}), [], None
    if pending.targets:
        pending.save()
        _schedule(pending)
    else:
        pending.delete()


def _locked(reader: str, repo: str) -> PendingRefresh | None:
    lock(f"hint {reader} {repo}")
    return PendingRefresh.objects.filter(reader=reader, repo=repo).first()


def _schedule(pending: PendingRefresh) -> None:
    if (wait := pending.due_at - timezone.now()) <= LONGEST_WAIT:
        enqueue(run_pending_refresh, current_tenant(), pending.reader, pending.repo, delay=max(wait.total_seconds(), 0))
