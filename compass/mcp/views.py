"""The view at /mcp. It authenticates the agent, and leaves the protocol to the SDK."""

import json
from functools import partial
from typing import Any, cast

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.csrf import csrf_exempt

from compass.accounts.authentication import token_from_header
from compass.accounts.services import require_agent
from compass.core import origins, payloads
from compass.core.errors import MethodNotAllowed, explain
from compass.core.responses import DeferredResponse, JsonReply


@csrf_exempt
def mcp(request: HttpRequest) -> HttpResponseBase:
    from compass.mcp import transport  # The SDK is slow to import, and every process imports the routes.

    try:
        if "origin" in request.headers:
            origins.check_origin(request.headers)
        if request.method != "POST":
            raise MethodNotAllowed("This MCP server keeps no session and opens no stream. Use POST.")
        agent = token_from_header(request.headers.get("authorization", "")).account
        require_agent(agent)
        arguments, message = _take_arguments(request.body)
    except Exception as exception:
        return JsonReply(explain(exception))
    scope = {**cast("ASGIRequest", request).scope, "agent": agent, "arguments": arguments}
    return DeferredResponse(partial(transport.respond, scope, message))


def _take_arguments(body: bytes) -> tuple[dict[str, Any], bytes]:
    """Takes a tool's arguments out of the message, so that bad ones get a tool error that a model can act on."""
    message = payloads.decode_json(body)
    arguments: dict[str, Any] = {}
    match message:
        case {"method": "tools/call", "params": {"arguments": dict()} as params}:
            arguments = params.pop("arguments")
    payloads.check(message)
    return arguments, json.dumps(message).encode()
