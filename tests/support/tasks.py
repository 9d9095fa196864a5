"""Celery tasks sent in the test process wait in a queue of their own, unless the test has a real worker."""

import threading
from contextlib import suppress
from queue import Empty

from compass.core.celery import app
from tests.support.threads import elsewhere

HELD = "held"
holding = True
_any_held = threading.Event()


def route(*arguments, **options):
    if not holding:
        return None
    _any_held.set()
    return {"queue": HELD}


def take():
    """Empties the queue. Each entry is (task name, arguments, the time it was to wait for or None)."""
    taken = []
    with app.connection_or_acquire() as broker, broker.SimpleQueue(HELD, no_ack=True) as queue, suppress(Empty):
        while True:
            message = queue.get_nowait()
            taken.append((message.headers["task"], message.payload[0], message.headers["eta"]))
    return taken


def discard():
    if _any_held.is_set():
        _any_held.clear()
        take()


def run_held(*, delayed=False):
    """Runs what is queued, and what that queues in turn. Delayed tasks are dropped, or run for one round."""
    ran = []
    while due := [(name, arguments) for name, arguments, eta in take() if delayed or eta is None]:
        for name, arguments in due:
            run(app.tasks[name], *arguments)
            ran.append(name)
        delayed = False
    return ran


def run(task, *arguments):
    return elsewhere(lambda: task(*arguments))
