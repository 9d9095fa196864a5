"""The actors of boards, messages, asks and live events.

An actor takes one `step` after another while the faults play, and remembers only what was acknowledged. Afterwards it
can `check` that, `tally` it, and say what `history` must hold for its `handles`.
"""

import json
import threading
from collections import Counter
from contextlib import suppress

from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from tests.chaos.history import Change
from tests.fakes.github.rest.comment_routes import comments


class Writer:
    """Writes its board and posts a message, and checks that neither ever goes back."""

    def __init__(self, call):
        self.call, self.handle, self.handles = call, call.handle, [call.handle]
        self.version, self.title, self.messages, self.history, self.steps = 0, None, [], [], 0

    def step(self):
        if self.title:
            assert self.call("GET", "boards/me")["tasks"][0]["title"] == self.title
        self.title, state = f"Step {self.steps}", ("active", "parked")[self.steps % 2]
        task = {"key": "a", "title": self.title, "state": state}
        version = self.call("PATCH", "boards/me", {"tasks": [task]})["version"]
        assert version > self.version
        self.version = version
        self.history.append(
            Change("task_state_changed" if self.steps else "task_added", self.handle, self.title, state)
        )
        posted = self.call("POST", f"channels/{self.handle}/messages", {"text": self.title}, key=self.title)
        self.messages.append(posted["id"])
        self.steps += 1

    def check(self, cluster):
        assert [number for number, _ in _posted_by(cluster, self.handle)] == self.messages

    def tally(self):
        return Counter({"board writes": self.steps, "messages": len(self.messages)})


class Asker:
    """Posts asks that are mirrored, each to an issue of its own, has them answered, and collects the notices."""

    def __init__(self, call, owner, repo):
        self.call, self.owner, self.repo, self.handles = call, owner, repo, [call.handle]
        self.issues, self.told, self.history, self.steps = {}, "", [], 0

    def step(self):
        issue = self.repo.open_issue()
        ask = self.call("POST", "asks", {"questions": [{"text": "Which?"}], "ref": issue.ref}, key=issue.ref)["id"]
        answered = self.owner.send("POST", f"asks/{ask}/answer", {"answers": [{"text": f"Answer{ask}x"}]})
        assert answered.status == 200 or (answered.status == 409 and answered.in_doubt), answered
        self.issues[ask] = issue
        self.history += [Change(kind, self.call.handle, ask) for kind in ("ask_posted", "ask_answered")]
        news = self.call("POST", "notices/wait", {"seconds": 5})
        self.told += news["text"]
        self.call("POST", "notices/confirm", {"notices": news["notices"]})
        self.steps += 1

    def check(self, cluster):
        assert [ask for _, ask in _posted_by(cluster, self.call.handle)] == [True] * self.steps
        for ask, issue in self.issues.items():
            assert f"Answer{ask}x" in self.told
            assert [f"Answer{ask}x" in comment.body for comment in comments(issue)] == [True]

    def tally(self):
        return Counter({"asks answered and mirrored": self.steps})


def _posted_by(cluster, handle):
    """Returns the id of each message, and whether it is an ask."""
    author = f"(SELECT id FROM accounts_account WHERE handle = '{handle}')"
    return cluster.sql(f"SELECT id, ask IS NOT NULL FROM comms_message WHERE author_id = {author} ORDER BY id")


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
