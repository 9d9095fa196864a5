"""Gives each HTTP request an id, and counts and times it. This runs on the event loop for every one."""

import logging
import random
import re
import time
from collections.abc import Awaitable, Callable, MutableMapping
from functools import cache
from typing import Any

from prometheus_client import Counter, Histogram

from compass.core.handler import Receive, Scope, Send
from compass.ops.logs import current_request

logger = logging.getLogger(__name__)

Application = Callable[[Scope, Receive, Send], Awaitable[None]]

_GIVEN_ID = re.compile(rb"[\w.-]{8,64}")
_KINDS = {"api": "rest", "mcp": "mcp", "webhooks": "webhook", "healthz": "probe", "readyz": "probe", "metrics": "probe"}
_CALLER_LEFT = 499

_requests = Counter("compass_requests", "HTTP requests.", ["door", "status"], registry=None)
_seconds = Histogram(
    "compass_request_seconds",
    "Time to answer an HTTP request, deliberate waits included.",
    ["door"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30),
    registry=None,
)


def observed(application: Application) -> Application:
    async def observe(scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope["headers"]).get(b"x-request-id", b"")
        request_id = given if _GIVEN_ID.fullmatch(given) else b"%016x" % random.getrandbits(64)
        began, status = time.perf_counter(), _CALLER_LEFT

        def send_with_id(message: MutableMapping[str, Any]) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            return send(message)

        token = current_request.set((request_id.decode(), scope["method"], scope["path"]))
        try:
            await application(scope, receive, send_with_id)
        finally:
            seconds = time.perf_counter() - began
            counter, histogram = _series(_KINDS.get(scope["path"][1:].partition("/")[0], "page"), status)
            counter.inc()
            histogram.observe(seconds)
            logger.info("%d in %.0f ms", status, seconds * 1000)
            current_request.reset(token)

    return observe


@cache
def _series(kind: str, status: int) -> tuple[Counter, Histogram]:
    return _requests.labels(kind, status), _seconds.labels(kind)
