"""The receiving end of events: one subscription for each process, shared by its sockets and waiting requests."""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from channels.layers import get_channel_layer
from redis import RedisError

from compass.core.events import GROUP
from compass.core.threads import in_tenant

T = TypeVar("T")
Message = dict[str, Any]
Receiver = Callable[[Message], None]

GAP: Message = {"gap": True}
"""Given to every receiver when messages may have been lost."""

_PROBE_SECONDS = 0.5
_RECHECK_SECONDS = 5


class Listener:
    """Pub/sub loses messages silently, so it sends itself numbered probes: a missing number is a gap."""

    def __init__(self) -> None:
        self.live = asyncio.Event()
        self._receivers: defaultdict[int, set[Receiver]] = defaultdict(set)
        self._layer: Any = get_channel_layer()
        self._loop = asyncio.get_running_loop()
        self._task = asyncio.create_task(self._run())

    @contextmanager
    def receiving(self, tenant_id: int, receiver: Receiver) -> Iterator[None]:
        self._receivers[tenant_id].add(receiver)
        try:
            yield
        finally:
            self._receivers[tenant_id].discard(receiver)

    async def _run(self) -> None:
        while True:
            with suppress(RedisError, OSError, TimeoutError):
                await self._listen()
            self.live.clear()
            with suppress(RedisError, OSError):
                await self._layer.flush()  # Drops this process's connection, so that the next one starts clean.
            await asyncio.sleep(_PROBE_SECONDS)

    async def _listen(self) -> None:
        """Returns at the first sign of loss."""
        channel = await self._layer.new_channel()
        await self._layer.group_add(GROUP, channel)
        prober = asyncio.create_task(self._probe(channel))
        last_probe = None
        try:
            while True:
                async with asyncio.timeout(_PROBE_SECONDS * 6):
                    message = await self._layer.receive(channel)
                if "probe" not in message:
                    for receiver in list(self._receivers.get(message["tenant"], ())):
                        receiver(message)
                    continue
                if last_probe is None:
                    self._announce_gap()
                    self.live.set()
                elif message["probe"] != last_probe + 1:
                    return
                last_probe = message["probe"]
        finally:
            prober.cancel()

    async def _probe(self, channel: str) -> None:
        for number in itertools.count():
            with suppress(RedisError, OSError):
                await self._layer.send(channel, {"probe": number})
            await asyncio.sleep(_PROBE_SECONDS)

    def _announce_gap(self) -> None:
        for receiver in [receiver for receivers in self._receivers.values() for receiver in receivers]:
            receiver(GAP)


_listener: Listener | None = None


def listener() -> Listener:
    """Started on first use, so that a process with no socket and no waiter decodes no event."""
    global _listener
    if _listener is None or _listener._loop is not asyncio.get_running_loop():
        _listener = Listener()
    return _listener


async def wait_for(tenant_id: int, topic: str, look: Callable[[], T | None], seconds: float) -> T | None:
    """Calls `look` in a tenant transaction until it finds something: now, and after each `events.wake(topic)`.

    In between it holds no thread or connection. It also looks every few seconds, in case Redis is down.
    """
    woken = asyncio.Event()
    clock = asyncio.get_running_loop().time
    deadline = clock() + seconds

    def receive(message: Message) -> None:
        if message is GAP or message.get("wake") == topic:
            woken.set()

    with listener().receiving(tenant_id, receive):
        while (found := await in_tenant(tenant_id, look)) is None and clock() < deadline:
            with suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), min(deadline - clock(), _RECHECK_SECONDS))
            woken.clear()
    return found
