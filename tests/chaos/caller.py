"""A client that behaves as a real one must: it retries, and tells what was acknowledged from what is in doubt."""

import random
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import httpx2

from tests.support.clients import Api
from tests.support.threads import at_once

PATIENCE_SECONDS = 240
"""A write to a forge that a crash cut short is held for a minute, and the next try can meet a crash too."""


class Answer(NamedTuple):
    status: int | None
    """None if the caller gave up."""
    body: Any
    in_doubt: bool
    """Another try may have taken effect without saying so."""


class Traffic:
    """Lets a fault fall while a write is under way, and counts the writes that faults left in doubt."""

    def __init__(self):
        self.in_doubt, self._writing = Counter(), threading.Event()

    def writing(self):
        self._writing.set()

    def await_a_write(self):
        self._writing.clear()
        self._writing.wait(2)


class Caller:
    def __init__(self, handle, token, urls, seed, traffic, skip_hold=None):
        self.handle, self.token, self.urls, self.traffic, self.skip_hold = handle, token, urls, traffic, skip_hold
        self.chance = random.Random(f"{seed} {handle}")

    def __call__(self, method, path, body=None, *, expect=(200, 201), **options):
        """Any answer but the expected one or `unavailable` is a failure."""
        answer = self.send(method, path, body, **options)
        assert answer.status in expect, (self.handle, method, path, body, answer)
        return answer.body

    def send(self, method, path, body=None, *, key=None, twice=False, give_up=False):
        """Tries either web process until one answers. `twice` sends each try to both at once, as a double click may."""
        deadline, pause, in_doubt = time.monotonic() + PATIENCE_SECONDS, 0.1, False
        headers, is_write = {"Idempotency-Key": key} if key else {}, method != "GET" and not path.endswith("/wait")

        def attempt(url):
            nonlocal in_doubt
            if is_write:
                self.traffic.writing()
            with suppress(httpx2.TransportError):
                try:
                    reply = Api(self.token, url).send(method, path, body, headers=headers)
                except httpx2.ConnectError:
                    return None
                if reply.status_code != 503:
                    return reply
            in_doubt = True
            return None

        while time.monotonic() < deadline:
            urls = self.urls if twice else [self.chance.choice(self.urls)]
            replies = [reply for reply in together(*(partial(attempt, url) for url in urls)) if reply]
            if replies or give_up:
                break
            if self.skip_hold and path.startswith(("forge/", "pull-requests/")):
                self.skip_hold(self.handle)
            time.sleep(pause := min(pause * 1.3, 1))
        else:
            raise AssertionError(f"{method} {path} was never answered.")
        if in_doubt and is_write and not twice:
            self.traffic.in_doubt[path.rpartition("/")[2]] += 1
        assert [reply.text for reply in replies if reply.is_server_error] == []
        if best := min(replies, key=lambda reply: reply.status_code, default=None):
            return Answer(best.status_code, best.json(), in_doubt)
        return Answer(None, None, in_doubt)

    def listed(self, path):
        """Every page of a list whose path has a query."""
        page = self("GET", path)
        yield from page["results"]
        while page["next"]:
            page = self("GET", f"{path}&cursor={page['next']}")
            yield from page["results"]


def together(*functions):
    results = at_once(*functions) if functions[1:] else [functions[0]()]
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results
