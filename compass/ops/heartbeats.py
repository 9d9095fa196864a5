"""Signs of life from the workers and the scheduler, kept in Redis for `doctor` and /metrics."""

import time
from contextlib import suppress
from typing import Any, Literal, cast

from celery import beat
from redis import RedisError

from compass.core import redis

Role = Literal["worker", "beat"]

EVERY_SECONDS = 10


def record(role: Role) -> None:
    with suppress(RedisError):
        redis.client().set(f"compass:pulse:{role}", time.time())


def last(role: Role) -> float | None:
    """As Unix time. Raises `RedisError`."""
    noted = cast("bytes | None", redis.client().get(f"compass:pulse:{role}"))
    return float(noted) if noted else None


class Scheduler(beat.Scheduler):
    """Keeps its schedule in memory, since every sweep is safe to run early or twice."""

    def tick(self, *arguments: Any, **named: Any) -> float:
        record("beat")
        return super().tick(*arguments, **named)
