"""Webhooks that a vendor would have sent, held for the test or posted as they happen."""

import hashlib
import hmac
import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from uuid import uuid4


class Signed(NamedTuple):
    headers: dict[str, str]
    body: bytes

    @property
    def content_type(self) -> str:
        return self.headers["Content-Type"]


def hex_signature(secret: str, body: bytes) -> str:
    return hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


@dataclass
class Delivery:
    event: str
    payload: dict[str, Any]
    id: str = field(default_factory=lambda: str(uuid4()))

    @property
    def name(self) -> str:
        """Such as "pull_request.opened", or "status" for an event without actions."""
        return f"{self.event}.{self.payload['action']}" if "action" in self.payload else self.event

    def signed(self, secret: str) -> Signed:
        raise NotImplementedError

    def post(self, url: str, secret: str, **signing: Any) -> int | None:
        """Returns the receiver's status, or None when it gave none."""
        target = urlsplit(_on_loopback(url))
        headers, body = self.signed(secret, **signing)
        with closing(HTTPConnection(target.netloc, timeout=10)) as connection:
            try:
                connection.request("POST", target._replace(scheme="", netloc="").geturl(), body, headers)
                return connection.getresponse().status
            except (OSError, HTTPException):
                return None


def _on_loopback(url: str) -> str:
    if urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"):
        raise ValueError(f"webhooks only go to loopback, not {url}")
    return url


class Outbox:
    def __init__(self) -> None:
        self.sent: list[tuple[Delivery, int | None]] = []
        self._held: list[Delivery] = []
        self._receiver: dict[str, Any] | None = None
        self._lock = threading.Lock()

    def add(self, delivery: Delivery) -> None:
        with self._lock:
            self._held.append(delivery)

    def take(self) -> list[Delivery]:
        """Empties the outbox, oldest first."""
        with self._lock:
            taken, self._held = self._held, []
        return taken

    def connect(self, url: str, secret: str, **signing: Any) -> None:
        """Posts each later webhook before the change that caused it returns. Like a new hook, it gets no backlog."""
        self.take()
        self._receiver = {"url": _on_loopback(url), "secret": secret, **signing}

    def disconnect(self) -> None:
        self._receiver = None

    def flush(self) -> None:
        if receiver := self._receiver:
            for delivery in self.take():
                self.sent.append((delivery, delivery.post(**receiver)))

    def __iter__(self) -> Iterator[Delivery]:
        return iter(list(self._held))

    def __len__(self) -> int:
        return len(self._held)
