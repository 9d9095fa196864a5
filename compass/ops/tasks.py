from datetime import timedelta

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from compass.core.celery import app, sweep
from compass.core.tenancy import tenant_scope
from compass.ops import heartbeats

ADMIN_HISTORY_KEPT_FOR = timedelta(days=365)


@app.task(expires=heartbeats.EVERY_SECONDS)
def record_heartbeat(queue: str = settings.CELERY_TASK_DEFAULT_QUEUE) -> None:
    heartbeats.record(queue)


@app.task(expires=3600)
def forget_old_sign_ins() -> None:
    """These tables have no tenant."""
    SessionStore.clear_expired()
    AccessAttempt.objects.filter(attempt_time__lt=timezone.now() - settings.AXES_COOLOFF_TIME).delete()


@sweep(every=timedelta(hours=1))
def forget_old_admin_history(tenant_id: int) -> None:
    with tenant_scope(tenant_id):
        LogEntry.objects.filter(action_time__lt=timezone.now() - ADMIN_HISTORY_KEPT_FOR).delete()


app.add_periodic_task(heartbeats.EVERY_SECONDS, record_heartbeat.s(), name=record_heartbeat.name)
app.add_periodic_task(3600, forget_old_sign_ins.s(), name=forget_old_sign_ins.name)
