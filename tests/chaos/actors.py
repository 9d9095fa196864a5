"""Clients that behave as real ones must: they retry, and remember only what was acknowledged."""

import json
import random
import threading
import time
from contextlib import suppress

import httpx2
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from tests.support.clients import Api

PATIENCE_SECONDS = 90


class Caller:
    def __init__(self, token, urls, seed):
        self.token, self.urls, self.chance = token, urls, random.Random(seed)

    def __call__(self, method, path, body=None, *, key=None, expect=(200, 201)):
        """Tries either web process until one answers. Anything but that answer or `unavailable` is a failure."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(httpx2.TransportError):
                headers = {"Idempotency-Key": key} if key else {}
                reply = Api(self.token, self.chance.choice(self.urls)).send(method, path, body, headers=headers)
                if reply.status_code != 503:
                    assert reply.status_code in expect, (method, path, reply.text)
                    return reply.json()
            time.sleep(0.1)
        raise AssertionError(f"{method} {path} was never answered.")


class Writer:
    """Writes its board and posts a message, and checks that neither ever goes back."""

    def __init__(self, call, handle):
        self.call, self.handle, self.version, self.title, self.messages = call, handle, 0, None, []

    def step(self):
        if self.title:
            assert self.call("GET", "boards/me")["tasks"][0]["title"] == self.title
        self.title = f"Step {len(self.messages)}"
        version = self.call("PATCH", "boards/me", {"tasks": [{"key": "a", "title": self.title}]})["version"]
        assert version > self.version
        self.version = version
        posted = self.call("POST", f"channels/{self.handle}/messages", {"text": self.title}, key=self.title)
        self.messages.append(posted["id"])


class Asker:
    """Posts asks that are mirrored, each to an issue of its own, has them answered, and collects the notices."""

    def __init__(self, call, owner, repo):
        self.call, self.owner, self.repo, self.issues, self.told = call, owner, repo, {}, ""

    def step(self):
        issue = self.repo.open_issue()
        ask = self.call("POST", "asks", {"questions": [{"text": "Which?"}], "ref": issue.ref}, key=issue.ref)["id"]
        # A conflict means that our own earlier try got through.
        self.owner("POST", f"asks/{ask}/answer", {"answers": [{"text": f"Answer{ask}x"}]}, expect=(200, 409))
        self.issues[ask] = issue
        news = self.call("POST", "notices/wait", {"seconds": 5})
        self.told += news["text"]
        self.call("POST", "notices/confirm", {"notices": news["notices"]})


class Watcher:
    """Follows the boards as a page does: by events, and by reading afresh after `ready` and `resync`."""

    def __init__(self, call, url):
        self.call, self.url, self.versions, self.stop = call, url, {}, threading.Event()

    def run(self):
        address = f"{self.url.replace('http', 'ws')}/ws/events"
        headers = {"Authorization": f"Bearer {self.call.token}"}
        while not self.stop.wait(0.2):
            with (
                suppress(OSError, WebSocketException),
                connect(address, additional_headers=headers, proxy=None) as line,
            ):
                while not self.stop.is_set():
                    with suppress(TimeoutError):
                        self._hear(json.loads(line.recv(0.2)))

    def _hear(self, event):
        if event["type"] in ("ready", "resync"):
            self.versions = {each["agent"]: each["version"] for each in self.call("GET", "boards")["results"]}
        elif event["type"] == "board_changed":
            self.versions[event["agent"]] = max(event["version"], self.versions.get(event["agent"], 0))
