"""Keeps the time that a service spends on Compass's queries under 60 seconds a minute, across all processes.

It is a leaky bucket of seconds, in Redis. Every query is counted, but only sweeps wait, so that they leave room for the
calls that an agent or a webhook is waiting on. Without Redis nothing waits, and the service's own refusal sets
the pace.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta

from redis import RedisError

from compass.core import redis
from forge.providers.errors import RateLimitedError

LONGEST_QUERY = 10.0
"""GitHub gives up after this many seconds. A query reserves it all, and gives back what it did not use."""
CAPACITY = 21.0
LEAK_PER_SECOND = 0.6
"""With `CAPACITY`, this allows 57 seconds in any minute."""
LONGEST_WAIT = 90.0
POLL_SECONDS = 0.1

_ADD = """
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
local seconds, leak, capacity = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local level = math.max(0, (tonumber(redis.call('GET', KEYS[1]) or 0) - now) * leak) + seconds
if capacity and level > capacity then return 0 end
redis.call('SET', KEYS[1], now + level / leak, 'EX', 600)
return 1
"""
"""The key holds the time at which the bucket will be empty."""

_in_background: ContextVar[bool] = ContextVar("in_background", default=False)


@contextmanager
def in_background() -> Iterator[None]:
    """Makes the queries inside it wait for room."""
    token = _in_background.set(True)
    try:
        yield
    finally:
        _in_background.reset(token)


@contextmanager
def counted(service: str, bucket: str) -> Iterator[None]:
    """Wraps one query. `bucket` names the credentials whose limit it counts against."""
    give_up_at = time.monotonic() + LONGEST_WAIT
    while not _add(bucket, LONGEST_QUERY, CAPACITY if _in_background.get() else None):
        if time.monotonic() > give_up_at:
            raise RateLimitedError(service, datetime.now(UTC) + timedelta(minutes=1))
        time.sleep(POLL_SECONDS)
    started = time.monotonic()
    try:
        yield
    finally:
        _add(bucket, min(time.monotonic() - started - LONGEST_QUERY, 0), None)


def _add(bucket: str, seconds: float, capacity: float | None) -> bool:
    with suppress(RedisError):
        arguments = (str(seconds), str(LEAK_PER_SECOND), str(capacity or ""))
        return bool(redis.client().eval(_ADD, 1, f"compass:pacing:{bucket}", *arguments))
    return True
