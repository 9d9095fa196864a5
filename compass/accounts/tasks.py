from datetime import timedelta

from compass.accounts import status
from compass.core.celery import sweep
from compass.core.tenancy import tenant_scope


@sweep(every=timedelta(seconds=30))
def announce_presence_timeouts(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        status.announce_presence_timeouts()
