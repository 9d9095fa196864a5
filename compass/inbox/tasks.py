from datetime import timedelta

from compass.core.celery import app, enqueue, sweep
from compass.core.tenancy import tenant_scope
from compass.inbox import notifications


@sweep(every=timedelta(seconds=10))
def queue_notifications(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        for destination_id in notifications.claim_due_destinations():
            enqueue(send_notification, tenant_id, destination_id)


@app.task(expires=notifications.BETWEEN_MESSAGES.total_seconds() / 2)  # A late one would race the next claim.
def send_notification(tenant_id: int, destination_id: int) -> None:
    notifications.send_notification(tenant_id, destination_id)


@app.task
def send_test(tenant_id: int, destination_id: int) -> None:
    notifications.send_test(tenant_id, destination_id)
