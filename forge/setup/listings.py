"""What a connection's credentials can see. Thousands take many requests, so Redis keeps the list for searches."""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from django.utils import timezone
from pydantic import BaseModel
from redis import RedisError

from compass.core import redis
from compass.core.errors import FailedPrecondition
from forge.models import Connection
from forge.providers import registry
from forge.providers.errors import ForgeError
from forge.providers.types import ListedRepository
from forge.schemas import tidy_repository_or_team
from forge.setup import trial

MOST_LISTED = 10_000
MOST_SECONDS = 20
LONGEST_DESCRIPTION = 120
KEPT_FOR = timedelta(days=1)
FRESH_FOR_EACH = timedelta(milliseconds=100)
"""A short list is read again nearly every time, and one of 3,000 after five minutes."""


class Visible(BaseModel):
    repositories: list[ListedRepository]
    complete: bool
    read_at: datetime


def kept(connection: Connection) -> Visible | None:
    """Returns the list as it was last read. It calls no forge."""
    with suppress(RedisError):
        if isinstance(text := redis.client().get(_key(connection)), bytes):
            return Visible.model_validate_json(text)
    return None


def read(connection: Connection) -> Visible:
    """Asks the forge, unless the kept list is fresh. It runs outside any transaction."""
    last = kept(connection)
    if last and timezone.now() < last.read_at + FRESH_FOR_EACH * len(last.repositories):
        return last
    try:
        found = _read(connection)
    except ForgeError as error:
        raise FailedPrecondition(trial.explain(connection, error)) from None
    with suppress(RedisError):
        redis.client().set(_key(connection), found.model_dump_json(), ex=KEPT_FOR)
    return found


def search_words(query: str) -> list[str]:
    with suppress(ValueError):
        return [tidy_repository_or_team(query).lower()]
    return query.lower().split()


def matching(repositories: Iterable[ListedRepository], query: str) -> list[ListedRepository]:
    words = search_words(query)
    return [each for each in repositories if all(word in f"{each.name} {each.description}".lower() for word in words)]


def _read(connection: Connection) -> Visible:
    give_up_at = time.monotonic() + MOST_SECONDS
    listed = registry.forges()[connection.service].client(connection.tenant_id, connection).list_repositories()
    found: dict[str, ListedRepository] = {}
    complete = True
    for each in listed:
        if len(found) == MOST_LISTED or time.monotonic() > give_up_at:
            complete = False
            break
        found[each.name] = each._replace(description=each.description[:LONGEST_DESCRIPTION])
    return Visible(repositories=sorted(found.values()), complete=complete, read_at=timezone.now())


def _key(connection: Connection) -> str:
    """New credentials have a new list. `secret` is encrypted, and differs each time that one is saved."""
    return f"compass:repositories:{hashlib.sha256(f'{connection.api_url} {connection.secret}'.encode()).hexdigest()}"
