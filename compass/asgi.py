"""The web process: Django and the websocket behind one ASGI application."""

import gc
import os
from typing import Any

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "compass.settings")
django.setup()

from django.urls import get_resolver  # noqa: E402

from compass.core import listening  # noqa: E402
from compass.core.handler import Handler, Receive, Scope, Send  # noqa: E402
from compass.live.consumer import EventConsumer  # noqa: E402
from compass.mcp import transport  # noqa: E402
from compass.ops.admission import Admission  # noqa: E402
from compass.ops.requests import observed  # noqa: E402

_http = observed(Admission(Handler()))
_socket: Any = EventConsumer.as_asgi()
get_resolver().url_patterns  # noqa: B018  Imports every app's routes, and with them its event audiences.


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    match scope["type"], scope.get("path"):
        case "lifespan", _:
            await _lifespan(receive, send)
        case "http", _:
            await _http(scope, receive, send)
        case "websocket", "/ws/events":
            await _socket(scope, receive, send)
        case _:
            await send({"type": "websocket.close"})


async def _lifespan(receive: Receive, send: Send) -> None:
    await receive()
    # A large reply makes thousands of objects. At the default it would pay for a collection after every 700.
    gc.set_threshold(50_000)
    async with transport.sessions.run():
        await send({"type": "lifespan.startup.complete"})
        await receive()
    listening.stop()
    await send({"type": "lifespan.shutdown.complete"})
