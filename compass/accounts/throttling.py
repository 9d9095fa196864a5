"""Limits how many calls a minute each token or session may make, and how much anyone may create in an hour."""

import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from django.conf import settings
from redis import RedisError
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from compass.accounts import tokens
from compass.accounts.models import Account, Token
from compass.core import redis
from compass.core.errors import ResourceExhausted
from compass.core.tenancy import current_tenant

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


def count_new(maker: Account | Token, things: str, limit: int, *, setting: str = "") -> None:
    """Counts one more of `things` in this hour of the clock, or refuses it past the limit, which `setting` raises.

    Call it once the input has been checked, since rolling back does not undo the count. The count is in Redis. While
    that fails, each process counts for itself.
    """
    hour, second = divmod(int(time.time()), 3600)
    counter, own = _counter(maker, things, hour), _hourly_tallies(hour)
    count = own[counter] + 1
    with suppress(RedisError):
        if (count := redis.client().incrby(counter, 1)) == 1:
            redis.client().expire(counter, 7200)
        if count > limit:  # Or raising the limit would not help a caller that had kept trying.
            redis.client().decr(counter)
    if count > limit:
        advice = f" If this is no loop, whoever runs Compass can raise {setting}." if setting else ""
        raise ResourceExhausted(
            f"The limit is {limit:,} new {things} an hour for one {_kind(maker)}. "
            f"Try again in {60 - second // 60} min.{advice}",
            retry_after=3600 - second,
        )
    own[counter] = count


def _counter(maker: Account | Token, things: str, hour: int) -> str:
    return f"compass:new:{things}:{current_tenant()}:{_kind(maker)}:{maker.pk}:{hour}"


def _kind(maker: Account | Token) -> str:
    return "key" if isinstance(maker, Token) else "agent" if maker.is_agent else "user"


@lru_cache(maxsize=1)
def _hourly_tallies(hour: int) -> Counter[str]:
    return Counter()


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
