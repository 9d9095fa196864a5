"""One socket. It only sends; what a client says is ignored, unless it says too much."""

import asyncio
import time
from typing import Any

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer

from compass.core.errors import ResourceExhausted, explain
from compass.core.listening import listener
from compass.core.origins import headers_of
from compass.core.responses import JsonReply
from compass.core.threads import run_in_database_pool
from compass.live import hub
from compass.live.viewers import Viewer, identify

CREDENTIAL_ENDED = 4401
TOO_TALKATIVE = 4429
MOST_SOCKETS = 1000
MESSAGES_A_MINUTE = 120


class EventConsumer(AsyncWebsocketConsumer):
    channel_layer_alias = "none"  # The process has one subscription, not one for each socket.
    sender: asyncio.Task[None] | None = None
    minute = heard = 0

    async def dispatch(self, message: Any) -> None:
        await getattr(self, get_handler_name(message))(message)  # Without Channels' hop to a database thread.

    async def connect(self) -> None:
        headers = headers_of(dict(self.scope))
        try:
            viewer = await run_in_database_pool(lambda: identify(headers))
            if hub.sockets_of(viewer) >= MOST_SOCKETS:
                raise ResourceExhausted(f"This credential has {MOST_SOCKETS} sockets open. Close some.")
        except Exception as exception:
            await self._refuse(JsonReply(explain(exception)))
            return
        await self.accept()
        self.sender = asyncio.create_task(self._send_events(viewer))

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if (minute := int(time.monotonic() // 60)) != self.minute:
            self.minute, self.heard = minute, 0
        self.heard += 1
        if self.heard == MESSAGES_A_MINUTE + 1:
            await self.close(TOO_TALKATIVE)

    async def disconnect(self, code: int) -> None:
        if self.sender is not None:
            self.sender.cancel()
            await asyncio.gather(self.sender, return_exceptions=True)  # It may have met the closed socket first.

    async def _send_events(self, viewer: Viewer) -> None:
        await listener().live.wait()
        with hub.joined(viewer) as outbox:
            await self.send('{"type":"ready"}')
            while (text := await outbox.queue.get()) is not None:
                await self.send(text)
        await self.close(CREDENTIAL_ENDED)

    async def _refuse(self, reply: JsonReply) -> None:
        headers = [(b"content-type", b"application/json")]
        send: Any = self.base_send
        await send({"type": "websocket.http.response.start", "status": reply.status_code, "headers": headers})
        await send({"type": "websocket.http.response.body", "body": reply.content})
