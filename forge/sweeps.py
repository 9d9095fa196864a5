"""Schedules sweeps, the regular polls of each subscription, and records how each went."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from compass.core.tenancy import lock, tenant_scope
from compass.refs import is_repository
from forge import refreshes
from forge.models import Connection, Issue, PullRequest, Subscription
from forge.models.rows import OPEN
from forge.providers import pacing
from forge.providers.errors import ForgeError, PermanentError, RateLimitedError
from forge.services import health

INTERVAL = timedelta(minutes=2)
REPAIR_INTERVAL = timedelta(minutes=30)
FIRST_PASS = timedelta(days=30)
MARGIN = timedelta(minutes=5)
"""Allows for the two clocks, and for a change that a forge's lists show late."""
LONGEST_RUN = timedelta(minutes=5)


@dataclass(frozen=True)
class Window:
    """How far back one sweep looks."""

    since: datetime
    full: bool
    """Read everything that is open, whether or not it seems to have changed."""


Sweeper = Callable[[Subscription, Window], list[ForgeError]]
"""Runs outside any transaction. It returns the failures of single rows, and raises one that stopped it."""
FollowUp = Callable[[Subscription], list[ForgeError]]
NameSource = Callable[[Collection[str]], Collection[str]]

SWEEPERS: dict[str, Sweeper] = {}
FOLLOW_UPS: list[FollowUp] = []
NAME_SOURCES: list[NameSource] = []


def sweeper(service: str) -> Callable[[Sweeper], Sweeper]:
    """Registers the function that sweeps a subscription on that forge."""
    return lambda function: SWEEPERS.setdefault(service, function)


def after_sweep(function: FollowUp) -> FollowUp:
    """Registers work to run after every sweep, even a failed one. It records its own success or failure."""
    FOLLOW_UPS.append(function)
    return function


def name_source(function: NameSource) -> NameSource:
    """Registers a function that is given stored refs, in a tenant scope, and returns those that an agent names."""
    NAME_SOURCES.append(function)
    return function


def claim_due() -> list[int]:
    """The subscriptions to sweep now. One whose task is lost comes due again."""
    lock("due sweeps")
    now = timezone.now()
    due = list(
        Subscription.objects.filter(next_sweep_at__lte=now).order_by("next_sweep_at").values_list("pk", flat=True)
    )
    Subscription.objects.filter(pk__in=due).update(next_sweep_at=now + INTERVAL)
    return due


def hurry(subscription_ids: Collection[int]) -> None:
    """Makes a full pass due now."""
    Subscription.objects.filter(pk__in=subscription_ids).update(next_sweep_at=timezone.now(), repaired_at=None)


def run(tenant_id: int, subscription_id: int, *, full: bool = False) -> list[ForgeError]:
    started = timezone.now()
    this = Subscription.objects.filter(pk=subscription_id)
    with tenant_scope(tenant_id):
        this.update(next_sweep_at=started + LONGEST_RUN)
        if (subscription := this.first()) is None:
            return []
        secrets = Connection.objects.filter(service=subscription.service).values_list("secret", flat=True)
        secret = secrets.first()
    window = window_of(subscription, started, full=full)
    progress = {"next_sweep_at": started + INTERVAL}
    try:
        with pacing.in_background():
            errors = SWEEPERS[subscription.service](subscription, window)
    except ForgeError as error:
        errors = [error]
        if isinstance(error, RateLimitedError):
            progress["next_sweep_at"] = error.retry_at
    else:
        # A row that keeps failing holds the cursor back, but must not turn every sweep into a full pass. A refusal
        # does not hold it, since it may last for ever and each sweep would then read further back.
        progress |= {"repaired_at": started} if window.full else {}
        progress |= {"cursor": started} if all(isinstance(each, PermanentError) for each in errors) else {}
    with tenant_scope(tenant_id):
        if errors and secrets.first() not in (secret, None):  # The failure may be that of the replaced credentials.
            this.update(next_sweep_at=timezone.now())
            return errors
        this.update(**progress)
        health.record(subscription.service, subscription, errors[0] if errors else None)
    with pacing.in_background():
        return errors + [error for work in FOLLOW_UPS for error in work(subscription)]


def window_of(subscription: Subscription, now: datetime, *, full: bool = False) -> Window:
    cursor, repaired_at = subscription.cursor, subscription.repaired_at
    full = full or repaired_at is None or now - repaired_at >= REPAIR_INTERVAL
    if cursor is None or repaired_at is None:
        return Window(min(cursor or now, now - FIRST_PASS), full)
    return Window((min(cursor, repaired_at) if full else cursor) - MARGIN, full)


def request_unsubscribed_refreshes() -> None:
    """Keeps open rows outside every subscription fresh for as long as an agent owns or names them."""
    subscribed = Subscription.objects.filter(service=OuterRef("service"), repo=OuterRef("repo"))
    for model in (PullRequest, Issue):
        candidates = model.objects.filter(OPEN, ~Exists(subscribed))
        refs = list(candidates.values_list("names__ref", flat=True))
        named = [ref for source in NAME_SOURCES if refs for ref in source(refs)]
        wanted = candidates.filter(Q(owner__isnull=False, owner__retired_at=None) | Q(names__ref__in=named))
        found = wanted.values_list("service", "repo", "number", "forge_id").distinct().order_by("repo")
        for service, repo, number, forge_id in found:
            if is_repository(repo):
                refreshes.request(service, repo, [str(number)])
            else:  # A team's issue is read by id, since it may have moved to another team.
                refreshes.request(service, "", [forge_id])
