from datetime import timedelta

from compass.accounts import receipts, status
from compass.core.celery import sweep
from compass.core.tenancy import tenant_scope


@sweep(every=timedelta(seconds=30))
def announce_lapses(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        status.announce_lapses()


@sweep(every=timedelta(hours=1))
def forget_old_receipts(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        receipts.forget_old()
