"""Sends live events after commit. Each names an audience: a function that says, on delivery, who may receive it."""

import asyncio
import logging
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from channels.layers import get_channel_layer
from django.db import transaction
from django.dispatch import receiver
from redis import RedisError

from compass.core import redis, serialization
from compass.core.tenancy import current_tenant

logger = logging.getLogger(__name__)

GROUP = "events"
MISSED: dict[str, object] = {"missed": True}
"""For every tenant: some process could not send its events."""

EVERY_TOPIC = "*"
"""For `wake`: every wait in the tenant looks again."""

Audience = Callable[[Any, Collection[int]], Collection[int]]
"""Given an event's subject and the ids of connected accounts, returns those that may read the subject now."""

AUDIENCES: dict[str, Audience] = {}

_SEND_SECONDS = 2
# One thread sends a process's events, in order, on one event loop. `async_to_sync` would make a loop and a
# connection to Redis for each event.
_sender = ThreadPoolExecutor(1, "events")
_loop = asyncio.Runner()


def audience(function: Audience) -> Audience:
    """Registers an audience. Keep it in the app's `selectors.py`, beside the read that it mirrors."""
    AUDIENCES[_name(function)] = function
    return function


def publish(type: str, /, *, to: Audience, subject: int | str, **fields: object) -> None:
    text = serialization.to_json({"type": type, **fields}).decode()
    _send_on_commit({"audience": _name(to), "subject": subject, "text": text})


def wake(topic: str) -> None:
    """Makes every `listening.wait_for` on that topic look again."""
    _send_on_commit({"wake": topic})


def flush() -> None:
    """Waits until the events of every committed transaction have been sent."""
    _sender.submit(lambda: None).result()


@receiver(redis.answers_again)
def _report_missed_events(**signal: Any) -> None:
    _send(MISSED)


def _send_on_commit(message: dict[str, object]) -> None:
    addressed = {"tenant": current_tenant(), **message}
    transaction.on_commit(lambda: _send(addressed))


def _send(message: dict[str, object]) -> None:
    _sender.submit(lambda: _loop.run(_group_send(message)))


async def _group_send(message: dict[str, object]) -> None:
    if redis.is_silent():
        return
    layer: Any = get_channel_layer()
    try:
        async with asyncio.timeout(_SEND_SECONDS):
            await layer.group_send(GROUP, message)
    except TimeoutError:
        redis.note_silence()
    except (RedisError, OSError) as error:
        logger.warning("A live event was not sent: %s", error)


def _name(function: Audience) -> str:
    return f"{function.__module__}.{function.__name__}"
