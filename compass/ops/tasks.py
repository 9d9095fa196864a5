from django.conf import settings

from compass.core.celery import app
from compass.core.tasks import start_pruning
from compass.ops import heartbeats


@app.task(expires=heartbeats.EVERY_SECONDS)
def record_heartbeat(queue: str = settings.CELERY_TASK_DEFAULT_QUEUE) -> None:
    heartbeats.record(queue)


@app.task(expires=3600)
def forget_old_sign_ins() -> None:
    """These tables have no tenant."""
    start_pruning(None)


app.add_periodic_task(heartbeats.EVERY_SECONDS, record_heartbeat.s(), name=record_heartbeat.name)
app.add_periodic_task(3600, forget_old_sign_ins.s(), name=forget_old_sign_ins.name)
