from datetime import timedelta

from django.db.models import Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from compass.comms.models import Notice
from compass.core.celery import sweep
from compass.core.tenancy import tenant_scope

KEPT_FOR = timedelta(days=30)
MOST_ABOUT_PULL_REQUESTS = 200
"""For each agent. It counts all notices of events, which may still hold however old they are."""


@sweep(every=timedelta(hours=1))
def forget_old_notices(tenant_id: int) -> None:
    """Deletes the notices that an agent never came back for. The messages themselves stay."""
    with tenant_scope(tenant_id):
        Notice.objects.filter(message__posted_at__lt=timezone.now() - KEPT_FOR).delete()
        ranked = Notice.objects.filter(message=None).alias(
            rank=Window(RowNumber(), partition_by="agent", order_by="-pk")
        )
        Notice.objects.filter(pk__in=ranked.filter(rank__gt=MOST_ABOUT_PULL_REQUESTS).values("pk")).delete()
