"""`compass-agent approval`: puts a harness's prompt in the owner's inbox, and prints their decision.

Whatever goes wrong it prints nothing, which leaves the prompt to the harness.
"""

from __future__ import annotations

import json
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from compass.agent import conversations, harnesses, open_prompts, prompts
from compass.agent.disclosure import disclose, text_at
from compass.agent.harnesses.base import Decision, Dialog
from compass.agent.server import Refused, Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from compass.agent.harnesses.base import Harness
    from compass.agent.identity import Seat
    from compass.agent.prompts import Content

POLL_SECONDS = 25
LONGEST_SECONDS = {Dialog.SHOWN: 23 * 3600, Dialog.HIDDEN: 23 * 3600, Dialog.NO_TERMINAL: 600}
# Where the wait itself holds the agent up, a server that does not answer is given only this long.
FIRST_ANSWER_SECONDS = 5
OUTAGE_SECONDS = 120
_RETRY_SECONDS = 0.5
_LOOK_SECONDS = 0.2
_LAST_WORD_SECONDS = 2
_DENIED = "The person denied this from their Compass inbox."


def run(harness: str) -> NoReturn:
    with suppress(Exception):
        known = harnesses.get(harness)
        if reply := reply_to(known, known.normalize(json.loads(sys.stdin.buffer.read()))):
            print(json.dumps(reply), flush=True)
    os._exit(0)  # Its threads may be in the middle of a request.


def reply_to(harness: Harness, event: dict[str, Any]) -> dict[str, Any] | None:
    ends_at = None
    while (seat := _sharing_seat(harness, event)) and (content := harness.describe_prompt(event)):
        request = _Request(harness, event, seat, content)
        ends_at = ends_at or time.monotonic() + LONGEST_SECONDS[request.dialog]
        reply = None
        try:
            if (decision := request.wait(ends_at)) is None:
                return None
            # If the file has changed since, what was allowed is not what would happen, and it is asked again.
            if _sharing_seat(harness, event) and (not decision.allow or harness.describe_prompt(event) == content):
                reply = harness.decide_prompt(event, decision)
                return reply
        finally:
            request.end(used=reply is not None)
    return None


def _sharing_seat(harness: Harness, event: dict[str, Any]) -> Seat | None:
    seat = None if harness.ignores(event) else conversations.seat(harness, event)
    return seat if seat and "approvals" in seat.shared else None


class _Request:
    """One prompt's stay in the inbox."""

    def __init__(self, harness: Harness, event: dict[str, Any], seat: Seat, content: Content) -> None:
        self.harness, self.event, self.seat, self.content = harness, event, seat, content
        self.dialog = harness.dialog(event)
        self.key = os.urandom(16).hex()
        self._over = threading.Event()
        self._gone = False  # The prompt was answered in the terminal, or is no longer wanted.
        self._decision: Decision | None = None
        self._answer_due = time.monotonic() + FIRST_ANSWER_SECONDS
        self._declined = False  # The server did not take it, because the owner is not away.

    def wait(self, ends_at: float) -> Decision | None:
        open_prompts.add(self.key, self.event, self.content["kind"])
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "_gone", True))
        _in_background(self._ask)
        if self.dialog is Dialog.SHOWN:
            _in_background(self._watch_dialog)
        while not self._over.wait(_LOOK_SECONDS):
            unanswered = self.dialog is not Dialog.SHOWN and time.monotonic() > self._answer_due
            if unanswered or time.monotonic() > ends_at or self._is_gone():
                return None
        return None if self._is_gone() else self._decision

    def end(self, *, used: bool) -> None:
        self._over.set()
        open_prompts.remove(self.key, self.event["session_id"])
        if not self._declined:
            _in_background(lambda: self._say_so(used)).join(_LAST_WORD_SECONDS)

    def _is_gone(self) -> bool:
        return self._gone or self.key not in open_prompts.of(self.event["session_id"]) or _nobody_reads()

    def _watch_dialog(self) -> None:
        if self.harness.wait_until_dialog_closes(self.event):
            self._gone = True

    def _ask(self) -> None:
        tool = text_at(self.event, "tool_name")
        opening = {"key": self.key, "tool": tool, "dialog": self.dialog.value, "content": self.content}
        try:
            outcome = self._post("prompts/open", opening)
            self._declined = outcome["state"] != "open"
            while outcome["state"] == "open":
                outcome = self._post("prompts/wait", {"key": self.key, "seconds": POLL_SECONDS})
            self._decision = _decision_in(outcome, self.content)
        finally:
            self._over.set()

    def _post(self, route: str, body: dict[str, Any]) -> dict[str, Any]:
        """Tries until the server answers, so that a prompt outlasts a restart."""
        while not self._over.is_set():
            try:
                answer = self.seat.server().post(route, body, timeout=POLL_SECONDS + 10)
            except (Unavailable, Refused) as error:
                if isinstance(error, Refused) and error.code not in ("unavailable", "resource_exhausted"):
                    raise
                self._over.wait(_RETRY_SECONDS)
            else:
                self._answer_due = time.monotonic() + POLL_SECONDS + OUTAGE_SECONDS
                return answer
        raise Unavailable("The prompt has closed.")

    def _say_so(self, used: bool) -> None:
        server = self.seat.server()
        # First this, or the inbox would say for a moment that the agent waits in its terminal.
        if used and not open_prompts.of(self.event["session_id"]):
            server.post(f"hooks/{self.harness.name}", disclose(self.harness.name, {**self.event, "source": "answered"}))
        server.post("prompts/close", {"key": self.key, "used": used})


def _decision_in(outcome: dict[str, Any], content: Content) -> Decision | None:
    """The server's word is not enough: it must be about this very content, and only what was sent whole is allowed."""
    if outcome["state"] not in ("allowed", "denied") or outcome["digest"] != prompts.digest(content):
        return None
    if outcome["state"] == "denied":
        return Decision(False, f"{_DENIED} They say: {outcome['message']}" if outcome["message"] else _DENIED, [])
    answered = len(outcome["answers"]) == len(content.get("questions", ()))
    return Decision(True, "", outcome["answers"]) if content["whole"] and answered else None


def _in_background(work: Callable[[], None]) -> threading.Thread:
    def quietly() -> None:
        with suppress(Exception):
            work()

    thread = threading.Thread(target=quietly, daemon=True)
    thread.start()
    return thread


def _nobody_reads() -> bool:
    """Whether the harness has closed its end of stdout, as when it was killed."""
    poll = select.poll()
    poll.register(sys.stdout, select.POLLHUP)
    return any(events & (select.POLLHUP | select.POLLERR) for _, events in poll.poll(0))
