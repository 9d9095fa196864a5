"""The Channels consumer of /ws/events. It only sends: a client's messages are ignored, and too many close it."""

import asyncio
import time
from typing import Any

from channels.consumer import AsyncConsumer
from channels.exceptions import StopConsumer

from compass.core.errors import ResourceExhausted, explain
from compass.core.listening import listener
from compass.core.origins import headers_of
from compass.core.responses import JsonReply
from compass.core.threads import run_in_database_pool
from compass.live import hub
from compass.live.viewers import Viewer, authenticate

CREDENTIAL_ENDED = 4401
TOO_MANY_MESSAGES = 4429
MOST_SOCKETS = 1000
MESSAGES_A_MINUTE = 120


class EventConsumer(AsyncConsumer):
    """Not an `AsyncWebsocketConsumer`, which cannot refuse a connection with an HTTP status and a body."""

    channel_layer_alias = "none"  # Names no layer: the process has one subscription, which all its sockets share.
    sender: asyncio.Task[None] | None = None
    minute = received = 0

    async def websocket_connect(self, message: dict[str, Any]) -> None:
        headers = headers_of(dict(self.scope))
        try:
            viewer = await run_in_database_pool(lambda: authenticate(headers))
            if hub.count_sockets(viewer) >= MOST_SOCKETS:
                raise ResourceExhausted(f"This credential has {MOST_SOCKETS} sockets open. Close some.")
        except Exception as exception:
            await self._refuse(JsonReply(explain(exception)))
            return
        await self.send({"type": "websocket.accept"})
        self.sender = asyncio.create_task(self._send_events(viewer))

    async def websocket_receive(self, message: dict[str, Any]) -> None:
        if (minute := int(time.monotonic() // 60)) != self.minute:
            self.minute, self.received = minute, 0
        self.received += 1
        if self.received == MESSAGES_A_MINUTE + 1:
            await self.send({"type": "websocket.close", "code": TOO_MANY_MESSAGES})

    async def websocket_disconnect(self, message: dict[str, Any]) -> None:
        if self.sender is not None:
            self.sender.cancel()
            await asyncio.gather(self.sender, return_exceptions=True)  # It may have failed on the closed socket.
        raise StopConsumer

    async def _send_events(self, viewer: Viewer) -> None:
        await listener().live.wait()
        with hub.subscribe(viewer) as socket:
            await self.send({"type": "websocket.send", "text": hub.READY})
            while (text := await socket.queue.get()) is not None:
                await self.send({"type": "websocket.send", "text": text})
        await self.send({"type": "websocket.close", "code": CREDENTIAL_ENDED})

    async def _refuse(self, reply: JsonReply) -> None:
        headers = [(b"content-type", b"application/json")]
        await self.send({"type": "websocket.http.response.start", "status": reply.status_code, "headers": headers})
        await self.send({"type": "websocket.http.response.body", "body": reply.content})
