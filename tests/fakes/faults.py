"""Ways for a request to go wrong, to pass to `fake.inject()`.

A fault takes a `Call` and returns the reply to send, or None to drop the connection.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import Any, Self

from tests.fakes.wire import Reply, Request, When, json_reply, matches, text_reply


@dataclass
class Call:
    request: Request
    answer: Callable[[], Reply]
    cleared: threading.Event


Fault = Callable[[Call], Reply | None]


@dataclass
class Injection:
    """A fault in force. As a context manager it is cleared on the way out."""

    fault: Fault
    times: int | None
    when: When
    hits: int = 0
    reached: threading.Event = field(default_factory=threading.Event)
    cleared: threading.Event = field(default_factory=threading.Event)

    def claim(self, request: Request) -> bool:
        if self.cleared.is_set() or self.hits == self.times or not matches(request, self.when):
            return False
        self.hits += 1
        self.reached.set()
        return True

    def clear(self) -> None:
        self.cleared.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.clear()


def reply(canned: Reply) -> Fault:
    return lambda call: canned


def status(code: int = 502) -> Fault:
    """An error page from the vendor's proxy, which is never JSON."""
    return reply(text_reply(f"<html><h1>{code} {HTTPStatus(code).phrase}</h1></html>", code, "text/html"))


def redirect(location: str, code: int = 301) -> Fault:
    return reply(Reply(code, headers={"Location": location}))


def html() -> Fault:
    return reply(text_reply("<html><body>Sign in to use this network</body></html>", 200, "text/html"))


def wrong_shape(value: Any = ("not", "what", "you", "asked", "for")) -> Fault:
    return reply(json_reply(value))


def truncated_json() -> Fault:
    def fault(call: Call) -> Reply:
        whole = call.answer()
        return replace(whole, body=whole.body[: len(whole.body) // 2])

    return fault


def rewrite(edit: Callable[[Any], object]) -> Fault:
    """The true reply, after `edit` has changed its decoded JSON in place."""

    def fault(call: Call) -> Reply:
        true = call.answer()
        value = true.json
        edit(value)
        return json_reply(value, true.status, true.headers)

    return fault


def hang(seconds: float | None = None) -> Fault:
    """Silence until `seconds` pass or the fault is cleared, and only then is the request handled."""

    def fault(call: Call) -> Reply:
        call.cleared.wait(seconds)
        return call.answer()

    return fault


def stale(seconds: float | None = None) -> Fault:
    """The request is handled at once, but its reply is held until `seconds` pass or the fault is cleared."""

    def fault(call: Call) -> Reply:
        held = call.answer()
        call.cleared.wait(seconds)
        return held

    return fault


def drip(seconds_per_byte: float = 0.05) -> Fault:
    """The body arrives a byte at a time, which defeats a timeout that only bounds each read."""
    return lambda call: replace(call.answer(), seconds_per_byte=seconds_per_byte)


def drop() -> Fault:
    """The connection closes and the request has no effect."""
    return lambda call: None


def lose_reply() -> Fault:
    """The request takes effect, then the connection closes."""

    def fault(call: Call) -> None:
        call.answer()

    return fault


def before(callback: Callable[[], object]) -> Fault:
    def fault(call: Call) -> Reply:
        callback()
        return call.answer()

    return fault


def after(callback: Callable[[], object]) -> Fault:
    """Runs `callback` once the reply is computed but before the client has it."""

    def fault(call: Call) -> Reply:
        computed = call.answer()
        callback()
        return computed

    return fault
