"""An agent's run state, from all of its conversations."""

from collections.abc import Iterable
from datetime import datetime

from compass.accounts.presence import OFFLINE_AFTER, RunState
from compass.harness.freshness import Phase
from compass.harness.models import Conversation

_BY_PRECEDENCE = {Phase.WORKING: RunState.WORKING, Phase.WAITING: RunState.PERMISSION, Phase.IDLE: RunState.IDLE}


def run_state(conversations: Iterable[Conversation], now: datetime) -> RunState | None:
    """None when no conversation is live."""
    phases = {each.progress.phase for each in conversations if each.live and now - each.last_heard_at <= OFFLINE_AFTER}
    return next((state for phase, state in _BY_PRECEDENCE.items() if phase in phases), None)
