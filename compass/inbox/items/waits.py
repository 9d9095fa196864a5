"""`waiting`: an unfinished task that waits on the operator."""

from collections.abc import Iterator
from typing import Any

from boards.schemas import WaitingOn
from boards.summaries import AgentSummary
from compass.inbox.items.base import item_id
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Item, Kind


def find(scope: Scope) -> Iterator[Item]:
    """A wait about a pull request or an ask that already has an item only adds what it blocks."""
    for agent in scope.agents:
        for entry in agent.summary["operator_waits"]:
            if entry["ref"] and (cause := scope.about.get((agent.handle, entry["ref"]))):
                cause.blocks = list(dict.fromkeys([*entry["blocks"], *cause.blocks]))
            else:
                yield _item(agent, entry)
        yield from (
            _item(agent, entry) for entry in agent.summary["cleared_waits"] if entry["on"] == WaitingOn.OPERATOR
        )


def _item(agent: AgentSummary, entry: dict[str, Any]) -> Item:
    return Item(
        id=item_id(Kind.WAITING, agent.id, entry["task_key"], entry["ref"] or entry["what"], entry["since"]),
        kind=Kind.WAITING,
        agent=agent.handle,
        ref=entry["ref"],
        title=entry["what"] or entry["task_title"],
        detail=entry["task_title"] if entry["what"] else "",
        since=entry["since"],
        blocks=[] if entry["cleared_at"] else entry["blocks"],
        task_key=entry["task_key"],
        cleared_at=entry["cleared_at"],
    )
