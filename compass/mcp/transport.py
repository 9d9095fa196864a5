"""Runs the SDK's stateless HTTP transport, which is an ASGI application, on behalf of a Django view."""

import asyncio
from collections.abc import MutableMapping
from typing import Any

from django.http import HttpResponse
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings

from compass.core.handler import Scope
from compass.mcp.server import make_server

sessions = StreamableHTTPSessionManager(
    make_server(),
    json_response=True,
    stateless=True,
    # Django checks the host, with wildcards that the SDK does not share, and the view checks the origin.
    security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
)


async def respond(scope: Scope, body: bytes) -> HttpResponse:
    """Returns the SDK's answer to one JSON-RPC message."""
    incoming: asyncio.Queue[MutableMapping[str, Any]] = asyncio.Queue()
    incoming.put_nowait({"type": "http.request", "body": body})
    response = HttpResponse(content_type="application/json")

    async def send(message: MutableMapping[str, Any]) -> None:
        response.status_code = message.get("status", response.status_code)
        for name, value in message.get("headers", ()):
            response[name] = value
        response.write(message.get("body", b""))

    await sessions.handle_request(scope, incoming.get, send)
    return response
