from datetime import timedelta

from compass.core.celery import sweep
from compass.core.tenancy import tenant_scope
from linear_ingest import services


@sweep(every=timedelta(minutes=10))
def archive_done_issues(tenant_id: int) -> None:
    """A team's sweep does this too, but an issue can be followed without one."""
    with tenant_scope(tenant_id):
        services.archive_done_issues()
