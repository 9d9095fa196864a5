from datetime import timedelta

from compass.approvals import services
from compass.core.celery import sweep
from compass.core.tenancy import tenant_scope


@sweep(every=timedelta(minutes=10))
def erase_old_content(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        services.erase_old_content()
