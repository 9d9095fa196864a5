"""The receiving end of events: one subscription for each process, shared by its sockets and waiting requests."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from typing import Any, TypeVar

from channels_redis.pubsub import RedisPubSubChannelLayer
from django.conf import settings
from redis import RedisError
from redis.asyncio.connection import AbstractConnection

from compass.core.events import EVERY_TOPIC, GROUP, MISSED
from compass.core.threads import run_in_tenant

logger = logging.getLogger(__name__)

T = TypeVar("T")
Message = dict[str, Any]
Receiver = Callable[[Message], None]

GAP: Message = {"gap": True}
"""Given to every receiver when messages may have been lost."""

_PROBE = {"probe": True}
_PROBE_SECONDS = 1
_SILENCE_SECONDS = 5
_RECHECK_SECONDS = 5


class Listener:
    """Receives events from the channel layer, and tells its receivers when some may have been lost.

    The layer reconnects without saying so, and loses what was sent meanwhile. So each new connection is noted, and
    the next probe that comes back shows that the subscription works again.
    """

    def __init__(self) -> None:
        self.live = asyncio.Event()
        self._receivers: defaultdict[int, set[Receiver]] = defaultdict(set)
        self._reconnected = False
        self._loop = asyncio.get_running_loop()
        self._task = asyncio.create_task(self._run(), context=Context())  # It outlives the request that began it.

    @contextmanager
    def receiving(self, tenant_id: int, receiver: Receiver) -> Iterator[None]:
        self._receivers[tenant_id].add(receiver)
        try:
            yield
        finally:
            self._receivers[tenant_id].discard(receiver)

    async def _run(self) -> None:
        host = {"address": settings.REDIS_URL, "redis_connect_func": self._connect}
        while True:
            layer = RedisPubSubChannelLayer(hosts=[host], prefix=settings.CHANNEL_PREFIX)
            with suppress(RedisError, OSError):
                await self._listen(layer)
            if self.live.is_set():
                logger.warning("Redis does not answer. Live events resume when it does.")
                self.live.clear()
            with suppress(RedisError, OSError):
                await layer.flush()  # Closes its connections.
            await asyncio.sleep(_PROBE_SECONDS)

    async def _connect(self, connection: AbstractConnection) -> None:
        self._reconnected = True
        await connection.on_connect()

    async def _listen(self, layer: Any) -> None:
        """Raises TimeoutError once not even probes arrive."""
        async with asyncio.timeout(_SILENCE_SECONDS):
            channel = await layer.new_channel()
            await layer.group_add(GROUP, channel)
        prober = asyncio.create_task(_probe(layer, channel))
        try:
            while True:
                async with asyncio.timeout(_SILENCE_SECONDS):
                    message = await layer.receive(channel)
                if message == MISSED:
                    self._announce_gap()
                elif message != _PROBE:
                    for receiver in list(self._receivers.get(message["tenant"], ())):
                        receiver(message)
                elif self._reconnected:
                    self._reconnected = False
                    self._announce_gap()
                    self.live.set()
        finally:
            prober.cancel()

    def _announce_gap(self) -> None:
        for receiver in [receiver for receivers in self._receivers.values() for receiver in receivers]:
            receiver(GAP)


async def _probe(layer: Any, channel: str) -> None:
    while True:
        with suppress(RedisError, OSError):
            await layer.send(channel, _PROBE)
        await asyncio.sleep(_PROBE_SECONDS)


_listener: Listener | None = None


def listener() -> Listener:
    """Started on first use, so that a process with no socket and no waiter decodes no event."""
    global _listener
    if _listener is None or _listener._loop is not asyncio.get_running_loop():
        _listener = Listener()
    return _listener


def stop() -> None:
    """Called as the web process shuts down, so that it does not report the end of Redis as an outage."""
    global _listener
    if _listener is not None:
        _listener._task.cancel()
        _listener = None


async def wait_for(tenant_id: int, topic: str, look: Callable[[], T | None], seconds: float) -> T | None:
    """Calls `look` in a tenant transaction until it finds something: now, and after each `events.wake(topic)`.

    In between it holds no thread or connection. It also looks every few seconds, in case Redis is down.
    """
    woken = asyncio.Event()
    clock = asyncio.get_running_loop().time
    deadline = clock() + seconds

    def receive(message: Message) -> None:
        if message is GAP or message.get("wake") in (topic, EVERY_TOPIC):
            woken.set()

    with listener().receiving(tenant_id, receive):
        while (found := await run_in_tenant(tenant_id, look)) is None and clock() < deadline:
            with suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), min(deadline - clock(), _RECHECK_SECONDS))
            woken.clear()
    return found
