"""`wake_loop`: an agent that other agents woke so often that Compass has stopped waking it for them."""

from collections.abc import Iterator

from compass.accounts.presence import Presence
from compass.comms.wake_guard import MOST_WAKES, WITHIN
from compass.inbox.items.base import agent_item
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Item, Kind

TITLE = f"Other agents woke it {MOST_WAKES} times in {WITHIN.seconds // 60} minutes"
DETAIL = "What they send now waits for its next turn. A reply starts one."


def find(scope: Scope) -> Iterator[Item]:
    for agent in scope.agents:
        if agent.wakes_held_since and scope.presence[agent.handle] != Presence.WORKING:
            yield agent_item(agent, Kind.WAKE_LOOP, TITLE, agent.wakes_held_since, detail=DETAIL)
