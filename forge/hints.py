"""Hints that something is worth reading again.

Those about one repository gather in one row until it has been quiet for a moment, so that a burst costs one read.
A worker then claims what has gathered, and whatever arrives meanwhile waits for the next round.
"""

import logging
from collections.abc import Callable, Collection
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from compass.core.celery import app, enqueue
from compass.core.tenancy import current_tenant, lock, tenant_scope
from forge.clients.failures import ForgeError, PermanentError, RateLimitedError
from forge.models import Hint

logger = logging.getLogger(__name__)

QUIET = timedelta(seconds=1)
LONGEST_WAIT = timedelta(seconds=10)
CLAIM = timedelta(minutes=2)
FIRST_RETRY = timedelta(seconds=5)
MOST_FAILURES = 5
"""By then a sweep is due anyway."""

Reader = Callable[[int, str, Collection[str]], None]
"""Given the tenant, the repository and the targets, outside any transaction. It raises `ForgeError` to be retried."""

READERS: dict[str, Reader] = {}


def reader(name: str) -> Callable[[Reader], Reader]:
    return lambda function: READERS.setdefault(name, function)


def leave(reader: str, repo: str, targets: Collection[str], *, urgent: bool = True) -> None:
    """One that is not urgent waits the longest time, or goes along with whatever is read sooner."""
    if not targets:
        return
    now = timezone.now()
    hint = _locked(reader, repo) or Hint(reader=reader, repo=repo)
    was_due = hint.due_at if hint.targets else None
    if was_due is None:
        hint.waiting_since, hint.due_at = now, now + LONGEST_WAIT
    if urgent:
        hint.due_at = min(now + QUIET, hint.waiting_since + LONGEST_WAIT)
    hint.targets = sorted({*hint.targets, *targets})
    hint.save()
    if was_due is None or hint.due_at < was_due:
        _schedule(hint)


def schedule_overdue() -> None:
    """Retries, and hints whose task or worker was lost."""
    now = timezone.now()
    for hint in Hint.objects.filter(Q(claimed_until=None) | Q(claimed_until__lt=now), due_at__lt=now):
        _schedule(hint)


@app.task
def read_hint(tenant_id: int, reader: str, repo: str) -> None:
    follow(tenant_id, reader, repo)


def follow(tenant_id: int, reader: str, repo: str, *, early: bool = False) -> ForgeError | None:
    """Reads what has gathered, if it is due or `early`, and unless another worker is at it."""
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
    hint, now = _locked(reader, repo), timezone.now()
    if hint is None or (hint.claimed_until and hint.claimed_until > now):
        return []
    if hint.due_at > now and not early:
        _schedule(hint)
        return []
    hint.claimed, hint.targets, hint.claimed_until = sorted({*hint.claimed, *hint.targets}), [], now + CLAIM
    hint.save()
    return hint.claimed


def _release(reader: str, repo: str, failure: ForgeError | None) -> None:
    if (hint := _locked(reader, repo)) is None:
        return
    if isinstance(failure, RateLimitedError):
        hint.due_at = hint.waiting_since = failure.retry_at
    elif failure and not isinstance(failure, PermanentError) and hint.failures < MOST_FAILURES:
        hint.due_at = hint.waiting_since = timezone.now() + FIRST_RETRY * 2**hint.failures
        hint.failures += 1
    else:
        hint.claimed, hint.failures = [], 0
    hint.targets, hint.claimed, hint.claimed_until = sorted({*hint.targets, *hint.claimed}), [], None
    if hint.targets:
        hint.save()
        _schedule(hint)
    else:
        hint.delete()


def _locked(reader: str, repo: str) -> Hint | None:
    lock(f"hint {reader} {repo}")
    return Hint.objects.filter(reader=reader, repo=repo).first()


def _schedule(hint: Hint) -> None:
    if (wait := hint.due_at - timezone.now()) <= LONGEST_WAIT:
        enqueue(read_hint, current_tenant(), hint.reader, hint.repo, delay=max(wait.total_seconds(), 0))
