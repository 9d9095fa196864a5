from datetime import timedelta
from uuid import UUID

from compass.core.celery import app, enqueue, sweep
from compass.core.tenancy import tenant_scope
from mirroring import delivery, outbox
from mirroring.lease import Lease

MOST_IN_A_SWEEP = 100


@app.task
def deliver(tenant_id: int, mirror_id: str) -> None:
    delivery.deliver(Lease(tenant_id, UUID(mirror_id)))


@sweep(every=timedelta(seconds=10))
def deliver_what_is_due(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        for mirror_id in outbox.due().order_by("due_at").values_list("pk", flat=True)[:MOST_IN_A_SWEEP]:
            enqueue(deliver, tenant_id, str(mirror_id))
