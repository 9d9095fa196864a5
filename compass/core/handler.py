"""Serves Django over ASGI with one hop to a bounded pool of threads.

Every request passes through `MIDDLEWARE`, as under Django's own `ASGIHandler`. That one starts a thread for each
request and hops to it for every middleware, so that reading a board takes 1.7 times as long. It also reads a body of
any size before anything can refuse it.
"""

import asyncio
import io
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from typing import Any

from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.http import HttpResponseBase

from compass.core.errors import InvalidArgument, TooLarge
from compass.core.responses import JsonReply
from compass.core.threads import run_in_database_pool

Scope = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[MutableMapping[str, Any]]]
Send = Callable[[MutableMapping[str, Any]], Awaitable[None]]

MAX_BODY_BYTES = 2**20
MAX_WEBHOOK_BYTES = 25 * 2**20


class Handler(BaseHandler):
    def __init__(self) -> None:
        self.load_middleware()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit = MAX_WEBHOOK_BYTES if scope["path"].startswith("/webhooks/") else MAX_BODY_BYTES
        try:
            body = await _read_body(scope, receive, limit)
            writes = scope["method"] != "GET" and scope["path"].startswith("/api/v1/")
            response, content = await run_in_database_pool(lambda: self._respond(scope, body), writes=writes)
            if content is None:
                content = await _unless_disconnected(_collect(response), receive)
        except TooLarge as error:
            await send_reply(JsonReply(error), send)
        except RequestAborted:
            pass
        else:
            await _send(response, content, send)

    def _respond(self, scope: Mapping[str, Any], body: bytes) -> tuple[HttpResponseBase, bytes | None]:
        """Runs the middleware and the view. Returns the content too, unless the event loop has to produce it."""
        response: Any
        try:
            request = ASGIRequest(scope, io.BytesIO(body))
        except (ValueError, LookupError):
            response = JsonReply(InvalidArgument("The address or a header is not encoded properly."))
        else:
            request.META["CONTENT_LENGTH"] = str(len(body))  # A chunked request states none.
            response = self.get_response(request)
        try:
            return response, None if response.streaming and response.is_async else b"".join(response)
        finally:
            response.close()


async def _read_body(scope: Scope, receive: Receive, limit: int) -> bytes:
    too_large = TooLarge(f"A request body has at most {limit // 2**20} MiB.")
    if int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    while (message := await receive())["type"] != "http.disconnect":
        body += message.get("body", b"")
        if len(body) > limit:
            raise too_large
        if not message.get("more_body"):
            return bytes(body)
    raise RequestAborted


async def _collect(response: Any) -> bytes:
    content = b"".join([part async for part in response])
    response["Content-Length"] = len(content)
    return content


async def _unless_disconnected(work: Awaitable[bytes], receive: Receive) -> bytes:
    """Cancels `work` and raises `RequestAborted` if the caller leaves. The request's body must have been read."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise RequestAborted
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


async def send_reply(reply: JsonReply, send: Send) -> None:
    await _send(reply, reply.content, send)


async def _send(response: HttpResponseBase, content: bytes, send: Send) -> None:
    headers = [(name.encode(), value.encode("latin-1")) for name, value in response.items()]
    headers += [(b"Set-Cookie", cookie.OutputString().encode()) for cookie in response.cookies.values()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": content})
