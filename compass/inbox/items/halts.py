"""`halt`: an agent that has stopped because it is blocked, or to wait for its person."""

from collections.abc import Iterator

from boards.schemas import HaltKind
from compass.accounts.presence import Presence
from compass.inbox.items.base import agent_item
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Item, Kind


def find(scope: Scope) -> Iterator[Item]:
    """An agent that stopped to wait for an answer gets no item for stopping, since its ask is already one."""
    asking = {item.agent for item in scope.found.values() if item.kind == Kind.ASK}
    for agent in scope.agents:
        halt = agent.summary["halt"]
        if not halt or scope.presence[agent.handle] == Presence.WORKING:
            continue
        if halt["kind"] == HaltKind.BLOCKED:
            title, detail = "Blocked", "blocked"
        elif halt["kind"] == HaltKind.AWAITING_USER and agent.handle not in asking:
            person = "you" if agent.owner_id == scope.viewer.pk else f"@{agent.owner}"
            title, detail = f"Stopped for {person}", f"awaiting {person}"
        else:
            continue
        fields = {"ref": halt["ref"], "detail": detail, "cleared_at": halt["cleared_at"]}
        yield agent_item(agent, Kind.HALT, halt["reason"] or title, halt["since"], **fields)
