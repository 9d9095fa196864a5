from datetime import datetime, timedelta

from django.utils import timezone

from compass.core import lifetimes
from compass.core.celery import app, enqueue, sweep

EVERY = timedelta(minutes=10)
BATCHES_IN_A_TURN = 10
PAUSE = timedelta(seconds=2)
"""Between two turns at a backlog, which leaves the worker and PostgreSQL to other work."""


@sweep(every=EVERY)
def prune(tenant_id: int) -> None:
    start_pruning(tenant_id)


def start_pruning(tenant_id: int | None) -> None:
    """Without a tenant, it prunes the tables that have none."""
    until = timezone.now() + EVERY
    for name, lifetime in lifetimes.registered().items():
        if lifetime.per_tenant == (tenant_id is not None):
            take_a_turn(tenant_id, name, None, until)


@app.task
def take_a_turn(tenant_id: int | None, name: str, after: lifetimes.Position | None, until: datetime) -> None:
    """Prunes a few batches, and queues the rest. At `until` the next sweep takes over, so that turns never pile up."""
    lifetime = lifetimes.registered()[name]
    for _ in range(BATCHES_IN_A_TURN):
        if (after := lifetime.prune_batch(tenant_id, after)) is None:
            return
    if timezone.now() + PAUSE < until:
        enqueue(take_a_turn, tenant_id, name, after, until, delay=PAUSE.total_seconds())
