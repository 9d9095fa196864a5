"""The Celery app. A task only hurries work along: its row is committed first, and a sweep finds what is left."""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from celery import Celery, Task
from django.db import transaction
from kombu.exceptions import OperationalError

from compass.core.models import Tenant

logger = logging.getLogger(__name__)

app = Celery("compass")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


def enqueue(task: "Task[Any, Any]", *arguments: object, delay: float = 0) -> None:
    """Sends the task once the open transaction commits. With Redis down it is left to the sweep."""

    def send() -> None:
        try:
            task.apply_async(arguments, countdown=delay, retry=False)
        except OperationalError as error:
            logger.warning("The task %s was not sent: %s", task.name, error)

    transaction.on_commit(send)


def sweep(every: timedelta) -> Callable[[Callable[[int], None]], "Task[[int], None]"]:
    """Makes a task of `function(tenant_id)`, which beat then sends for each tenant at that interval."""

    def register(function: Callable[[int], None]) -> "Task[[int], None]":
        task = app.task(function)
        seconds = every.total_seconds()
        app.add_periodic_task(seconds, for_each_tenant.s(task.name, seconds), name=task.name, expires=seconds)
        return task

    return register


@app.task
def for_each_tenant(task_name: str, expires: float) -> None:
    for tenant_id in Tenant.objects.values_list("pk", flat=True):
        app.tasks[task_name].apply_async((tenant_id,), expires=expires)
