"""Limits how many calls a minute each token or session may make."""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from django.conf import settings
from redis import RedisError
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from compass.accounts import tokens
from compass.core import redis
from compass.core.errors import ResourceExhausted

if TYPE_CHECKING:  # That module imports this one, as a setting names it.
    from rest_framework.views import APIView


class CredentialRateThrottle(BaseThrottle):
    """Counts REST calls against the same limit as the token's MCP calls."""

    def allow_request(self, request: Request, view: "APIView") -> bool:
        if words := request.META.get("HTTP_AUTHORIZATION", "").split():
            count_call(words[-1])
        elif session_key := request.session.session_key:
            count_call(session_key)
        return True


@dataclass
class Tally:
    calls: int = 0
    """Those of this process, and those of the others as last heard."""
    unshared: int = 0


def count_call(credential: str, limit: int | None = None) -> None:
    """Runs before the database is touched.

    Each process counts for itself, and adds to the shared count in Redis a hundredth of the limit at a time. So most
    calls never wait for Redis, and without it the limit still holds in each process.
    """
    limit = limit or settings.RATE_LIMIT_PER_MINUTE
    minute, second = divmod(int(time.time()), 60)
    name = tokens.digest(credential)[:32]
    tally = tallies(minute)[name]
    tally.calls += 1
    tally.unshared += 1
    if tally.unshared * 100 >= limit:
        _share(tally, f"compass:calls:{name}:{minute}")
    if tally.calls > limit:
        raise ResourceExhausted(
            f"The limit is {limit} calls a minute. Try again in {60 - second} s.",
            retry_after=60 - second,
        )


@lru_cache(maxsize=1)
def tallies(minute: int) -> defaultdict[str, Tally]:
    return defaultdict(Tally)


def _share(tally: Tally, counter: str) -> None:
    added, tally.unshared = tally.unshared, 0
    with suppress(RedisError):
        total = redis.client().incrby(counter, added)
        if total == added:
            redis.client().expire(counter, 120)
        tally.calls = max(tally.calls, total)
