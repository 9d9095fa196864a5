from django.db import Error, connection
from django.http import HttpRequest, JsonResponse
from redis import RedisError

from compass.core import redis


def alive(request: HttpRequest) -> JsonResponse:
    """Asks no server, since restarting Compass would not bring one back."""
    return JsonResponse({"alive": True})


def ready(request: HttpRequest) -> JsonResponse:
    """Only PostgreSQL decides: without Redis, boards still work and just live updates pause."""
    database = _database_answers()
    return JsonResponse({"ready": database, "redis": _redis_answers()}, status=200 if database else 503)


def _database_answers() -> bool:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        return False
    return True


def _redis_answers() -> bool:
    try:
        return bool(redis.client().ping())
    except RedisError:
        return False
