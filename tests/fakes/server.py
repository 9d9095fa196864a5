"""What every fake shares: its life cycle, its log, fault injection and atomic changes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, Self, TypeVar

from tests.fakes.faults import Call, Fault, Injection
from tests.fakes.listener import Listener
from tests.fakes.outbox import Outbox
from tests.fakes.wire import Exchange, Log, RefusalError, Reply, Request, When, text_reply

P = ParamSpec("P")
R = TypeVar("R")


class FakeServer:
    url: str

    def __init__(self) -> None:
        self.log = Log()
        self.outbox = Outbox()
        self.crashes: list[Exception] = []
        self._injections: list[Injection] = []
        self._lock = threading.RLock()
        self._depth = 0

    def handle(self, request: Request) -> Reply:
        raise NotImplementedError

    def __enter__(self) -> Self:
        self._listener = Listener(self._respond)
        self.url = f"http://127.0.0.1:{self._listener.server_address[1]}"
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.stop()
        # A client that survives a 500 would otherwise hide the fake's own failure from the test.
        if self.crashes:
            raise self.crashes[0]

    def stop(self) -> None:
        """From now on, connections are refused."""
        self._listener.close()
        self.heal()

    def inject(self, fault: Fault, *, times: int | None = 1, when: When = None) -> Injection:
        """Applies `fault` to the next `times` matching requests, or with `times=None` until it is cleared.

        A request meets only the oldest fault that matches it, so several injections make a sequence.
        """
        injection = Injection(fault, times, when)
        self._injections.append(injection)
        return injection

    def heal(self) -> None:
        """Clears every fault and releases the requests that they hold."""
        for injection in self._injections:
            injection.clear()

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """No request sees the world half changed. Webhooks leave afterwards, as their receiver may call back."""
        with self._lock:
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
            outermost = self._depth == 0
        if outermost:
            self.outbox.flush()

    def _respond(self, request: Request) -> Reply | None:
        exchange = Exchange(request)
        self.log.history.append(exchange)
        try:
            exchange.reply = self._reply_through_faults(exchange)
        except Exception as crash:
            self.crashes.append(crash)
            exchange.reply = text_reply(f"{type(self).__name__} crashed: {crash!r}", 500)
        return exchange.reply

    def _reply_through_faults(self, exchange: Exchange) -> Reply | None:
        with self._lock:
            injection = next((each for each in self._injections if each.claim(exchange.request)), None)
        if injection is None:
            return self._answer(exchange.request)
        return injection.fault(Call(exchange.request, lambda: self._answer(exchange.request), injection.cleared))

    def _answer(self, request: Request) -> Reply:
        with self.atomic():
            try:
                return self.handle(request)
            except RefusalError as refusal:
                return refusal.reply


def change(method: Callable[P, R]) -> Callable[P, R]:
    """Makes a method atomic. Its object is a fake, or holds one as `.fake`."""

    @wraps(method)
    def atomically(*args: P.args, **kwargs: P.kwargs) -> R:
        with getattr(args[0], "fake", args[0]).atomic():
            return method(*args, **kwargs)

    return atomically
