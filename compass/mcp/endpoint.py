"""The HTTP side of the MCP server: limits and authentication, in front of the SDK's stateless transport."""

import json
from typing import Any

from django.core.exceptions import RequestAborted
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings

from compass.accounts import throttling, tokens
from compass.accounts.models import Account
from compass.accounts.services import require_agent
from compass.core import origins, payloads
from compass.core.errors import MethodNotAllowed, explain
from compass.core.handler import MAX_BODY_BYTES, Receive, Scope, Send, read_body, send_reply, unless_disconnected
from compass.core.responses import JsonReply
from compass.core.tenancy import tenant_scope
from compass.core.threads import run_in_database_pool
from compass.mcp.server import make_server


class Endpoint:
    def __init__(self) -> None:
        self.transport = StreamableHTTPSessionManager(
            make_server(),
            json_response=True,
            stateless=True,
            # Checked below against Django's list of hosts, whose wildcards the SDK does not share.
            security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = origins.headers_of(scope)
        try:
            origins.check_host(headers)
            if "origin" in headers:
                origins.check_origin(headers)
            if scope["method"] != "POST":
                raise MethodNotAllowed("This MCP server keeps no session and opens no stream. Use POST.")
            body = await read_body(scope, receive, MAX_BODY_BYTES)
            scope["agent"] = await run_in_database_pool(lambda: _authenticate(headers.get("authorization", "")))
            scope["arguments"], body = _take_arguments(body)
        except RequestAborted:
            return
        except Exception as exception:
            await send_reply(JsonReply(explain(exception)), send)
            return

        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Any:
            return unread.pop() if unread else await receive()

        await unless_disconnected(self.transport.handle_request(scope, replay, send), receive)


def _authenticate(authorization: str) -> Account:
    key = tokens.key_from_header(authorization)
    tenant_id = tokens.tenant_of(key)
    throttling.count_call(key)
    with tenant_scope(tenant_id):
        agent = tokens.authenticate(key).account
    require_agent(agent)
    return agent


def _take_arguments(body: bytes) -> tuple[dict[str, Any], bytes]:
    """Takes a tool's arguments out of the message, so that bad ones get a tool error that a model can act on."""
    message = payloads.decode_json(body)
    arguments: dict[str, Any] = {}
    match message:
        case {"method": "tools/call", "params": {"arguments": dict()} as params}:
            arguments = params.pop("arguments")
    payloads.check(message)
    return arguments, json.dumps(message).encode()
