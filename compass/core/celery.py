"""The Celery app. A task only hurries work along: its row is committed first, and a sweep finds what is left."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from typing import Any

from celery import Celery, Task, signals
from django.conf import settings
from django.db import connection, transaction
from kombu.exceptions import OperationalError

from compass.core import redis
from compass.core.errors import explain
from compass.core.models import Tenant

logger = logging.getLogger(__name__)

LANE_THREADS = 8


class _Lane:
    """Threads of their own for tasks that can hang. A task that is already waiting is not queued again."""

    def __init__(self, name: str) -> None:
        self.threads = ThreadPoolExecutor(LANE_THREADS, name)
        self._waiting: set[str] = set()
        self._lock = threading.Lock()

    def add(self, work: partial[object]) -> None:
        with self._lock:
            if repr(work) not in self._waiting:
                self._waiting.add(repr(work))
                self.threads.submit(self._begin, work)

    def _begin(self, work: partial[object]) -> None:
        with self._lock:
            self._waiting.remove(repr(work))
        _attempt(work)


_lanes = {name: _Lane(name) for name in set(settings.TASK_LANES.values())}


class _Task(Task):  # type: ignore[type-arg]
    def __call__(self, *arguments: Any, **named: Any) -> Any:
        work = partial(self.run, *arguments, **named)
        if self.request.called_directly:
            return work()
        if lane := settings.TASK_LANES.get(self.name):
            return _lanes[lane].add(work)
        return _attempt(work)


def _attempt(work: Callable[[], object]) -> None:
    try:
        work()
    except Exception as exception:
        if explain(exception) is exception:  # It logs all but a refusal, which here has no caller to hear it.
            logger.warning("A task was refused: %s", exception)
    finally:
        connection.close()


@signals.worker_shutdown.connect
def _drop_waiting_tasks(**signal: Any) -> None:
    for lane in _lanes.values():
        lane.threads.shutdown(wait=False, cancel_futures=True)


app = Celery("compass", task_cls=_Task)
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


def enqueue(task: "Task[Any, Any]", *arguments: object, delay: float = 0) -> None:
    """Sends the task once the open transaction commits. With Redis down it is left to the sweep."""

    def send() -> None:
        if redis.is_silent():
            return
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
