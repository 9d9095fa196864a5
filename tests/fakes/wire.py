"""Requests, replies and the log that pairs them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property
from typing import Any

OPERATION_NAME = re.compile(r"^\s*(?:query|mutation)\s+(\w+)", re.MULTILINE)


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes

    @cached_property
    def json(self) -> Any:
        """The decoded body, or None when it is not JSON."""
        return _decoded(self.body)

    @property
    def document(self) -> str | None:
        document = self._member("query")
        return document if isinstance(document, str) else None

    @property
    def variables(self) -> dict[str, Any]:
        return self._member("variables") or {}

    @property
    def operation(self) -> str | None:
        named = OPERATION_NAME.search(self.document or "")
        return self._member("operationName") or (named[1] if named else None)

    def _member(self, name: str) -> Any:
        return self.json.get(name) if isinstance(self.json, dict) else None

    def __str__(self) -> str:
        return f"{self.method} {self.path} {self.operation or ''}".rstrip()


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    seconds_per_byte: float = 0
    stream: Iterable[bytes] = ()
    """In place of a body too large to hold. The headers then state the length."""

    @property
    def json(self) -> Any:
        return _decoded(self.body)


def json_reply(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Reply:
    content_type = {"Content-Type": "application/json; charset=utf-8"}
    return Reply(status, json.dumps(value).encode(), content_type | (headers or {}))


def text_reply(text: str, status: int = 200, content_type: str = "text/plain") -> Reply:
    return Reply(status, text.encode(), {"Content-Type": f"{content_type}; charset=utf-8"})


def _decoded(body: bytes) -> Any:
    try:
        return json.loads(body)
    except ValueError:
        return None


class RefusalError(Exception):
    """Ends a request early with the reply that the vendor would give."""

    def __init__(self, reply: Reply):
        self.reply = reply


class UnsupportedError(Exception):
    """The client asked for something that the fake does not model, so any answer would be a guess."""


When = str | Callable[[Request], bool] | None


def matches(request: Request, when: When) -> bool:
    """`when` is a predicate, a substring of "METHOD /path OperationName", or None for every request."""
    if when is None:
        return True
    return when in str(request) if isinstance(when, str) else when(request)


@dataclass
class Exchange:
    request: Request
    reply: Reply | None = None


class Log:
    """The exchanges since the last `clear()`. `history` keeps them all, for the contract check."""

    def __init__(self) -> None:
        self.history: list[Exchange] = []
        self._start = 0

    def requests(self, when: When = None) -> list[Request]:
        return [exchange.request for exchange in self if matches(exchange.request, when)]

    def count(self, when: When = None) -> int:
        return len(self.requests(when))

    def clear(self) -> None:
        self._start = len(self.history)

    def __iter__(self) -> Iterator[Exchange]:
        return iter(self.history[self._start :])

    def __getitem__(self, index: int) -> Exchange:
        return list(self)[index]

    def __len__(self) -> int:
        return len(self.history) - self._start
