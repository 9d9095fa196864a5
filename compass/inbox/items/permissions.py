"""`permission`: an agent whose harness is showing a permission prompt."""

from collections.abc import Iterator

from compass.accounts.presence import Presence, RunState
from compass.inbox.items.base import Scope, agent_item
from compass.inbox.schemas import Item, Kind


def find(scope: Scope) -> Iterator[Item]:
    for agent in scope.agents:
        if agent.run_state == RunState.PERMISSION and scope.presence[agent.handle] != Presence.OFFLINE:
            yield agent_item(agent, Kind.PERMISSION, "Waiting for permission in its terminal", agent.run_state_since)
