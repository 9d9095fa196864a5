"""Decides whether a conversation has stopped without its person's doing, and says why and how to resume it."""

import re
import shlex
from collections.abc import Sequence

from django.utils import timezone

from boards import stops
from compass.accounts.models import Account
from compass.accounts.presence import RunState
from compass.agent import harnesses
from compass.agent.harnesses.base import Ending, Kind
from compass.harness.events import Event
from compass.harness.freshness import Phase
from compass.harness.models import Conversation
from compass.harness.run_state import run_state

FAILURES = {
    "rate_limit": "a rate limit",
    "overloaded": "an overloaded model",
    "billing_error": "a billing problem",
    "authentication_failed": "a refused sign-in",
    "server_error": "an error at the model's provider",
    "invalid_request": "a request that the model refused",
    "max_output_tokens": "the limit on output",
}
SILENCES = {
    Phase.WORKING: "It fell silent in mid-turn for an hour",
    Phase.WAITING: "It waited an hour at a prompt in its terminal",
}

_GOING_ON = (Kind.START, Kind.PROMPT, Kind.ECHO, Kind.TOOL_CALL, Kind.TOOL_RESULT, Kind.STOP)
_MID_TURN = (Phase.WORKING, Phase.WAITING)


def after_event(
    agent: Account, conversation: Conversation, others: Sequence[Conversation], before: Phase, event: Event
) -> None:
    """`others` are the agent's other live conversations. The caller holds the agent's lock."""
    if event.in_subagent:
        return
    if why := reason(before, event):
        elsewhere = run_state(others, timezone.now())
        # A conversation that ends between turns leaves nothing undone while another is there to go on.
        if elsewhere is None or (elsewhere is RunState.IDLE and before in _MID_TURN):
            _record(agent, conversation, why)
    elif event.kind in _GOING_ON and conversation.live:
        stops.clear(agent)


def after_silence(agent: Account, conversation: Conversation, before: Phase, elsewhere: RunState | None) -> None:
    if before in SILENCES and elsewhere in (None, RunState.IDLE):
        _record(agent, conversation, SILENCES[before])


def reason(before: Phase, event: Event) -> str | None:
    if event.ending is Ending.FAILED:
        if cause := FAILURES.get(event.failure):
            return f"Its turn failed on {cause}"
        return "Its turn failed" + (f" ({event.failure})" if event.failure not in ("", "unknown") else "")
    if event.kind is not Kind.END or event.ending is Ending.BY_HAND or before is Phase.ENDED:
        return None
    what = "Its process died" if event.ending is Ending.DIED else "Its conversation ended"
    if before in _MID_TURN:
        return f"{what} in mid-turn"
    return what if event.ending else None


def resume_command(harness: str, session_id: str) -> str:
    """Returns "" for an id that the program would take for an option, or a terminal for a control sequence."""
    if not (session_id.isprintable() and re.match(r"\w", session_id)):
        return ""
    return harnesses.get(harness).resume.format(shlex.quote(session_id))


def _record(agent: Account, conversation: Conversation, why: str) -> None:
    stops.record(agent, why, resume_command(conversation.harness, conversation.session_id))
