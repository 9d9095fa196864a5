"""What a rule is, and the functions with which it makes an item."""

import hashlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from boards.summaries import AgentSummary
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Item, Kind


class Rule(NamedTuple):
    find: Callable[[Scope], Iterable[Item]]
    """Every page runs it for the sidebar's counts, so its queries are few and cheap, whatever the fleet's size."""
    urgent: bool
    """Whether the agent cannot go on until a person acts. Such items come first."""
    dismissible: bool = True
    """False where only an answer or a decision may end the wait."""


def item_id(kind: Kind, *cause: object) -> str:
    """Returns an id that stays the same while the cause lasts, which is how notifications and rests know the item."""
    return f"{kind}-{hashlib.blake2s(repr(cause).encode(), digest_size=8).hexdigest()}"


def agent_item(agent: AgentSummary, kind: Kind, title: str, since: Any, **fields: Any) -> Item:
    """Returns an item about a state that the agent has been in from `since`."""
    return Item(
        id=item_id(kind, agent.id, str(since)), kind=kind, agent=agent.handle, title=title, since=since, **fields
    )
