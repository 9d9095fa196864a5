"""When the workers and the scheduler were last seen running, kept in Redis for `doctor` and /metrics."""

import time
from contextlib import suppress
from typing import Any, cast

from celery import beat
from redis import RedisError

from compass.core import redis

EVERY_SECONDS = 10


def record(job: str) -> None:
    """Notes that `beat`, or the worker of the queue of that name, is running now."""
    with suppress(RedisError):
        redis.client().set(f"compass:heartbeat:{job}", time.time())


def last(job: str) -> float | None:
    """As Unix time. Raises `RedisError`."""
    noted = cast("bytes | None", redis.client().get(f"compass:heartbeat:{job}"))
    return float(noted) if noted else None


class Scheduler(beat.Scheduler):
    """Keeps its schedule in memory, since every sweep is safe to run early or twice."""

    max_interval = 2  # So that it is heard from soon after Redis has been emptied.

    def tick(self, *arguments: Any, **named: Any) -> float:
        record("beat")
        return super().tick(*arguments, **named)
