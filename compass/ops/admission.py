"""ASGI middleware that limits how many requests each caller runs at once. It acts before a body is read."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, field

from django.conf import settings

from compass.core.errors import ResourceExhausted
from compass.core.handler import Receive, Scope, Send, send_reply
from compass.core.responses import JsonReply
from compass.ops.requests import Application

AT_ONCE = 8
MOST_OPEN = 1000
TURN_SECONDS = 0.1
"""A request that takes longer is probably waiting for an answer or a forge, and lets the next one begin."""


@dataclass
class _Queue:
    turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(AT_ONCE))
    open: int = 0


class Admission:
    def __init__(self, application: Application) -> None:
        self._application = application
        self._queues: dict[object, _Queue] = {}
        self._minute = 0
        self._webhooks: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, address = dict(scope["headers"]), (scope.get("client") or ("",))[0]
        is_webhook = scope["path"].startswith("/webhooks/")
        caller = (
            ("webhook", address) if is_webhook else headers.get(b"authorization") or headers.get(b"cookie", address)
        )
        queue = self._queues.get(caller) or _Queue()
        if refusal := _too_many_open(queue) or (self._count_webhook(address) if is_webhook else None):
            await send_reply(JsonReply(refusal), send)
            return
        self._queues[caller] = queue
        queue.open += 1
        try:
            if is_webhook:
                async with queue.turns:  # To the end, as it holds up to 25 MiB that nobody has vouched for yet.
                    await self._application(scope, receive, send)
            else:
                await self._in_turn(queue, scope, receive, send)
        finally:
            queue.open -= 1
            if not queue.open:
                del self._queues[caller]

    async def _in_turn(self, queue: _Queue, scope: Scope, receive: Receive, send: Send) -> None:
        await queue.turns.acquire()
        held = True

        def end_turn() -> None:
            nonlocal held
            if held:
                held = False
                queue.turns.release()

        timer = asyncio.get_running_loop().call_later(TURN_SECONDS, end_turn)
        try:
            await self._application(scope, receive, send)
        finally:
            timer.cancel()
            end_turn()

    def _count_webhook(self, address: str) -> ResourceExhausted | None:
        """A webhook has no token to count against, and checking its signature is the cost to be limited."""
        minute, second = divmod(int(time.time()), 60)
        if minute != self._minute:
            self._minute, self._webhooks = minute, Counter()
        self._webhooks[address] += 1
        if self._webhooks[address] <= (limit := settings.RATE_LIMIT_PER_MINUTE):
            return None
        return ResourceExhausted(f"The limit is {limit} webhooks a minute from one address.", retry_after=60 - second)


def _too_many_open(queue: _Queue) -> ResourceExhausted | None:
    if queue.open < MOST_OPEN:
        return None
    return ResourceExhausted(f"You have {MOST_OPEN} requests open. Let some finish first.", retry_after=1)
