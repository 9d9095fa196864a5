"""Reads the token of a request, and limits how often each one is used."""

import time

from django.conf import settings
from redis import RedisError

from compass.accounts import tokens
from compass.core import redis
from compass.core.errors import ResourceExhausted, Unauthenticated


def key_from(authorization: str) -> str:
    match authorization.split():
        case [scheme, key] if scheme.lower() in ("token", "bearer"):
            return key
    raise Unauthenticated("Send a token, as the header `Authorization: Bearer KEY`.")


def count_call(credential: str, limit: int | None = None) -> None:
    """Runs before the database is touched. Without Redis there is no limit, rather than no service."""
    limit = limit or settings.RATE_LIMIT_PER_MINUTE
    minute, second = divmod(int(time.time()), 60)
    counter = f"compass:calls:{tokens.digest(credential)[:32]}:{minute}"
    try:
        calls = redis.client().incr(counter)
        if calls == 1:
            redis.client().expire(counter, 120)
    except RedisError:
        return
    if calls > limit:
        raise ResourceExhausted(
            f"The limit is {limit} calls a minute. Try again in {60 - second} s.",
            retry_after=60 - second,
        )
