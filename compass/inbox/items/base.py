"""What a rule is given, and the functions with which it makes an item."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from boards.summaries import AgentSummary
from compass.accounts.models import Account
from compass.accounts.presence import Presence
from compass.inbox.schemas import Item, Kind


@dataclass(frozen=True)
class Scope:
    """One reading of one person's inbox."""

    viewer: Account
    agents: Sequence[AgentSummary]
    """The agents whose items are wanted. None is retired."""
    presence: Mapping[str, Presence]
    """By handle, for every agent that the viewer can see."""
    now: datetime
    team: bool = False
    """Whether `agents` are those of the viewer's teammates, and not the viewer's own."""
    fleet: Sequence[AgentSummary] = ()
    """Every agent in use that the viewer can see."""
    found: dict[str, Item] = field(default_factory=dict)
    """The items of the earlier rules, by id."""
    about: dict[tuple[str, str | None], Item] = field(default_factory=dict)
    """The items of asks and pull requests, by an agent's handle and the ref as that agent names it."""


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
