"""The Celery app. `CELERY_TASK_ROUTES` puts each task on its queue.

A Celery task only hurries work along: the work is committed as a row first, and a periodic sweep finds what is left.
"""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from celery import Celery, Task, signals
from django.db import connection, transaction
from kombu.exceptions import OperationalError

from compass import renamed
from compass.core import redis
from compass.core.errors import explain
from compass.core.models import Tenant

logger = logging.getLogger(__name__)


class _LoggedTask(Task):  # type: ignore[type-arg]
    """In a worker, logs a failure as a request would: an outage is one line, and not a traceback a task."""

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if self.request.called_directly:
            return self.run(*arguments, **named)
        try:
            return self.run(*arguments, **named)
        except OperationalError as error:
            logger.warning("The task %s could not send another: %s", self.name, error)
        except Exception as exception:
            if explain(exception) is exception:  # It logs all but a refusal, which here has no caller to hear it.
                logger.warning("A task was refused: %s", exception)
        finally:
            connection.close()


app = Celery("compass", task_cls=_LoggedTask)
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


@signals.worker_init.connect
def _accept_old_names(**signal: Any) -> None:
    """Messages that an earlier release sent may still be waiting."""
    app.tasks.update({old: task for name, task in app.tasks.items() for old in renamed.old_names(name)})


def enqueue(task: "Task[Any, Any]", *arguments: object, delay: float = 0) -> None:
    """Sends the task once the open transaction commits. With Redis down it is left to the sweep."""

    def send() -> None:
        if redis.is_silent():
            return
        try:
            task.apply_async(arguments, countdown=delay)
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
