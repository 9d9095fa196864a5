"""`compass-agent wait`: waits in the background for a notice to wake an agent with, or for a prompt to close."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from compass.agent import AgentError, conversations, harnesses, identity, state
from compass.agent.disclosure import disclose
from compass.agent.harnesses.base import Harness, Kind, look_up
from compass.agent.server import Refused, Server, Unavailable

LIFETIME_SECONDS = 24 * 3600  # A harness that was killed never says that its conversation has ended.
POLL_SECONDS = 25
RETRY_SECONDS = 3
START_SECONDS = 5
"""A conversation needs this long to report its start, list its tools and take a prompt from its command line."""


def run(harness: str | None) -> int:
    if harness is None:
        server = identity.require().server()
        answer = _next_notices(server, {}, wanted=lambda: True)
        if answer:
            print(answer["text"], flush=True)
            _confirm(server, answer)
        return 0
    try:
        return _after(harnesses.get(harness), json.loads(sys.stdin.buffer.read()))
    except Exception:
        return 0  # Like any hook it fails open. The notice stays undelivered, and the next hook brings it.


def _after(harness: Harness, event: dict[str, Any]) -> int:
    event = harness.normalize(event)
    # A headless run would wait for this process, and has neither prompts nor idle time.
    if harness.is_headless() or harness.ignores(event) or (seat := conversations.seat(harness, event)) is None:
        return 0
    # An extension may name only the conversation.
    kind = look_up(harness.events, event) if "hook_event_name" in event else Kind.STOP
    if kind in (Kind.START, Kind.STOP) and harness.can_wake:
        return _wake(harness, seat, event["session_id"], after=START_SECONDS if kind is Kind.START else 0)
    if kind is Kind.PERMISSION_ASKED and (closed := harness.watch_permission_prompt(event)):
        seat.server().post(f"hooks/{harness.name}", disclose(harness.name, closed))
    return 0


def _wake(harness: Harness, seat: identity.Seat, session: str, *, after: float) -> int:
    # Every stop starts a waiter. The newest takes over, and the others leave when the claim is not theirs or gone.
    claim, me = state.waiter_note(session), str(os.getpid())
    state.leave_note(claim, me)
    give_up_at = time.monotonic() + LIFETIME_SECONDS

    def wanted() -> bool:
        return claim.read_text() == me and time.monotonic() < give_up_at

    time.sleep(after)
    server = _once_enrolled(seat, wanted)
    answer = _next_notices(server, {"harness": harness.name, "session_id": session}, wanted=wanted)
    if claim.read_text() == me:
        claim.unlink()
    if answer is None:
        return 0

    if harness.wake(session, answer["text"]):
        _confirm(server, answer)
    return harness.wake_status


def _once_enrolled(seat: identity.Seat, wanted: Callable[[], bool]) -> Server:
    """A worker that starts before its lead, or before the server, has no agent yet."""
    while wanted():
        with suppress(identity.NotEnrolled, Unavailable):
            return seat.server()
        time.sleep(RETRY_SECONDS)
    raise AgentError("It has no agent to wait for.")


def _next_notices(server: Server, conversation: dict[str, str], *, wanted: Callable[[], bool]) -> dict[str, Any] | None:
    """None once the conversation has ended, or the notices are no longer wanted. It outlasts a server restart."""
    while wanted():
        try:
            answer = server.post("notices/wait", {**conversation, "seconds": POLL_SECONDS}, timeout=POLL_SECONDS + 10)
        except (Unavailable, Refused) as error:
            if isinstance(error, Refused) and error.code not in ("unavailable", "resource_exhausted"):
                raise
            time.sleep(RETRY_SECONDS)
            continue
        if answer["ended"]:
            break
        if answer["notices"] and wanted():
            return answer
    return None


def _confirm(server: Server, answer: dict[str, Any]) -> None:
    # Unconfirmed, the notice is only told again. A failure here must not undo the wake-up.
    with suppress(AgentError):
        server.post("notices/confirm", {"notices": answer["notices"]})
