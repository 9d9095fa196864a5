"""`compass-agent usage NAME`: counts a conversation's new tokens and sends the totals. The hook leaves it running."""

from __future__ import annotations

import hashlib
import json
import math
import os
import sys
import time
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

from compass.agent import AgentError, identity, state
from compass.agent.identity import Seat
from compass.agent.usage.counting import Count
from compass.agent.usage.ledger import Conversation, Ledger
from compass.agent.usage.records import Reader, Tokens

MOST_IN_A_REPORT = 500
SETTLE_SECONDS = 1  # A harness may write a turn's last lines just after its hook has run.
_UNSEEN_TURN_SECONDS = 3600  # How long a turn is taken to have lasted, if sharing began after its conversation.


def run(harness: str) -> None:
    """Stdin has `session_id`, `cwd`, `at`, `moment` (`start`, `turn` or `end`), `source` and `transcript_path`."""
    event = json.loads(sys.stdin.buffer.read())
    seat = identity.find(Path(event["cwd"]))
    if seat is None or "usage" not in seat.shared:
        return
    os.nice(5)
    collect(seat, harness, event)
    if event["moment"] != "start":
        time.sleep(SETTLE_SECONDS)
        collect(seat, harness, event)


def collect(seat: Seat, harness: str, event: dict[str, Any]) -> None:
    """A failure is left for `status` to show. What could not be sent goes with the agent's next turn."""
    try:
        with closing(Ledger()) as ledger:
            with ledger.writing():
                _count(ledger, seat, harness, event)
            # The first turn may already be under way, and the focus at its end is not known yet.
            _send(ledger, seat, before=event["at"] if event["moment"] == "start" else math.inf)
    except Exception as error:
        state.leave_note(failure_note(seat), str(error) if isinstance(error, AgentError) else repr(error))
    else:
        failure_note(seat).unlink(missing_ok=True)


def name_of(seat: Seat) -> str:
    return _digest(f"{seat.url} {seat.folder} {seat.name}")


def failure_note(seat: Seat) -> Path:
    return state.note("usage", name_of(seat))


def _count(ledger: Ledger, seat: Seat, harness: str, event: dict[str, Any]) -> None:
    reader: Reader = import_module(f"{__package__}.{harness}").READER
    starts = event["moment"] == "start"
    began = event["at"] if starts else event["at"] - _UNSEEN_TURN_SECONDS
    conversation = ledger.conversation(_digest(f"{harness} {event['session_id']}"), began)
    if starts and event.get("source") in ("startup", "clear") and not conversation.lineage:
        conversation.inherited = {}
    conversation.transcript = reader.transcript(event) or conversation.transcript
    conversation.had_a_turn |= event["moment"] == "turn"
    if conversation.transcript:
        Count(ledger, reader, conversation).read(event["session_id"])
    ledger.save(conversation, name_of(seat))


def _send(ledger: Ledger, seat: Seat, before: float) -> None:
    while rows := ledger.unsent(name_of(seat), before, MOST_IN_A_REPORT):
        totals = [
            {
                "conversation": conversation,
                "at": at,
                "model": model,
                "context_over": context,
                "tier": tier,
                "earlier": at < Conversation.of(facts).began,
                "tokens": Tokens(*json.loads(tokens))._asdict(),
            }
            for conversation, facts, _, _, model, context, tier, at, tokens in rows
        ]
        seat.server().post("usage/totals", {"totals": totals}, timeout=60)
        ledger.mark_sent(rows)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
