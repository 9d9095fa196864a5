"""The process's Redis client. Nothing lasting is stored in Redis, so callers carry on when it fails."""

import logging
import threading
import time
from contextlib import suppress
from functools import cache
from typing import Any

from django.conf import settings
from django.dispatch import Signal
from redis import Redis, RedisError, TimeoutError
from redis.backoff import NoBackoff
from redis.retry import Retry

logger = logging.getLogger(__name__)

_PROBE_SECONDS = 0.5

answers_again = Signal()
"""Sent after a silence, during which this process sent nothing."""

_silence = threading.Lock()
"""Held by the thread that waits for Redis to answer."""


class _Client(Redis):
    """A circuit breaker: after a timeout, commands fail at once until Redis answers again."""

    def execute_command(self, *arguments: Any, **options: Any) -> Any:
        if is_silent():
            raise TimeoutError("Redis is silent.")
        try:
            return super().execute_command(*arguments, **options)  # type: ignore[no-untyped-call]
        except TimeoutError:
            note_silence()
            raise

    def answers(self) -> bool:
        with suppress(RedisError):
            return bool(super().execute_command("PING"))  # type: ignore[no-untyped-call]
        return False


@cache
def client() -> _Client:
    # The one retry replaces a connection that a restart of Redis broke.
    made = _Client.from_url(settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1, retry=Retry(NoBackoff(), 1))
    assert isinstance(made, _Client)
    return made


def is_silent() -> bool:
    return _silence.locked()


def note_silence() -> None:
    """Called after a timeout. Until Redis answers again, other callers fail at once."""
    if _silence.acquire(blocking=False):
        logger.warning("Redis is silent. Until it answers, there are no live events and no background work.")
        threading.Thread(target=_wait_for_an_answer, name="redis", daemon=True).start()


def _wait_for_an_answer() -> None:
    while not client().answers():
        time.sleep(_PROBE_SECONDS)
    _silence.release()
    answers_again.send(None)
