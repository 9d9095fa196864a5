from datetime import timedelta

from compass.core.celery import app, sweep
from compass.core.tenancy import tenant_scope
from forge import refreshes, sweeps
from forge.operations import ownership


@sweep(every=timedelta(seconds=10))
def start_what_is_due(tenant_id: int) -> None:
    """Each subscription gets a task of its own, so that a slow repository holds up no other."""
    with tenant_scope(tenant_id):
        due = sweeps.claim_due()
        refreshes.schedule_overdue()
    for subscription_id in due:
        sweep_subscription.apply_async((tenant_id, subscription_id), expires=sweeps.INTERVAL.total_seconds())


@app.task
def sweep_subscription(tenant_id: int, subscription_id: int) -> None:
    sweeps.run(tenant_id, subscription_id)


@sweep(every=sweeps.INTERVAL)
def refresh_unsubscribed_rows(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        sweeps.request_unsubscribed_refreshes()


@sweep(every=timedelta(minutes=1))
def record_lost_owners(tenant_id: int) -> None:
    ownership.record_lost_owners(tenant_id)
