"""`stale`: an agent that has run tools for a long time without writing its board."""

from collections.abc import Iterator
from datetime import datetime

from django.conf import settings

from boards.summaries import AgentSummary, is_stale
from compass.accounts.presence import WORKING_AFTER_CALL, RunState
from compass.inbox.items.base import agent_item
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Item, Kind


def find(scope: Scope) -> Iterator[Item]:
    for agent in scope.agents:
        unwritten_since, now = agent.unwritten_since, scope.now
        if is_stale(scope.presence[agent.handle], unwritten_since, now) and _in_a_long_turn(agent, now):
            title = f"Still running tools, with {'an old' if agent.written_at else 'an empty'} board"
            yield agent_item(agent, Kind.STALE, title, unwritten_since + settings.STALE_AFTER)


def _in_a_long_turn(agent: AgentSummary, now: datetime) -> bool:
    if agent.run_state != RunState.WORKING or not agent.run_state_since or not agent.last_seen_at:
        return False
    return now - agent.run_state_since > settings.STALE_AFTER and now - agent.last_seen_at < WORKING_AFTER_CALL
