"""`stopped`: an agent with an active task and no halt, whose turn failed or whose conversation ended or fell silent."""

from collections.abc import Iterator

from compass.inbox.items.base import agent_item
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Action, Item, Kind


def find(scope: Scope) -> Iterator[Item]:
    """Resuming it takes the owner's machine, and only the owner may hand its work over."""
    for agent in scope.agents:
        if agent.is_stopped:
            item = agent_item(agent, Kind.STOPPED, agent.stop_reason, agent.stopped_at)
            if not scope.team:
                item.actions = [Action.HAND_OVER]
                if command := agent.resume_command:
                    item.resume_command, item.detail = command, f"Resume it in its folder with: {command}"
            yield item
