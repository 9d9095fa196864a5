"""/healthz and /readyz, for load balancers and supervisors."""

from django.db import Error
from django.http import HttpRequest, JsonResponse
from redis import RedisError

from compass.core import redis
from compass.ops import queries


def alive(request: HttpRequest) -> JsonResponse:
    """Checks neither PostgreSQL nor Redis, since restarting Compass would not bring one back."""
    return JsonResponse({"alive": True})


def ready(request: HttpRequest) -> JsonResponse:
    """Only PostgreSQL decides: without Redis, boards still work and just live updates pause."""
    database = _database_answers()
    return JsonResponse({"ready": database, "redis": _redis_answers()}, status=200 if database else 503)


def _database_answers() -> bool:
    try:
        queries.ping()
    except Error:
        return False
    return True


def _redis_answers() -> bool:
    try:
        return bool(redis.client().ping())
    except RedisError:
        return False
