from datetime import timedelta

from compass.comms import topic_counts
from compass.core.celery import sweep
from compass.core.tenancy import tenant_scope


@sweep(every=timedelta(minutes=10))
def count_old_messages(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        topic_counts.catch_up()
