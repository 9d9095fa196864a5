"""The test's own thread has its tenant set for good, so the product runs in others, where a missing scope shows."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, daemon=True).start()


def run_async(coroutine, timeout=60):
    return asyncio.run_coroutine_threadsafe(coroutine, _loop).result(timeout)


def at_once(*functions):
    """Runs each in a thread of its own, released together. Gives their results, or the exceptions they raised."""
    from compass.core.celery import app  # It needs Django, and the upgrade check imports this module without.

    app.finalize()  # Celery builds a task at its first use, and another thread can get it half built.
    barrier = threading.Barrier(len(functions))

    def run(function):
        barrier.wait()
        try:
            return function()
        except Exception as exception:
            return exception
        finally:
            connection.close()

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(run, functions))


def elsewhere(function):
    (result,) = at_once(function)
    if isinstance(result, Exception):
        raise result
    return result
