"""What base.html shows around every signed-in page: the inbox count, the channels and the tree of agents."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from operator import attrgetter

from django.conf import settings

from boards import summaries
from boards.roster import as_tree
from boards.summaries import AgentSummary
from compass.accounts import channels
from compass.accounts.models import Account
from compass.accounts.presence import Presence
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Item
from compass.inbox.selectors import items_in
from compass.refs import Grammar
from forge import selectors as forge


@dataclass(frozen=True)
class Layout:
    """Each page's view passes one to its template as `layout`, and reads from it to save repeating its queries."""

    now: datetime
    fleet: list[AgentSummary]
    """The agents that the user can see, without the dormant and the retired ones."""
    presence: dict[str, Presence]
    """By handle, for each of `fleet`."""
    dormant: int
    """How many dormant agents are left out."""
    inbox: list[Item]
    resting: list[Item]
    """The inbox items that the user has snoozed, dismissed or replied to. No count includes them."""
    waiting: Counter[str]
    """The number of inbox items, by agent's handle."""
    channels: list[str]
    grammar: Grammar
    demo: bool

    @classmethod
    def for_user(cls, user: Account) -> "Layout":
        scope = Scope(user)
        found = items_in(scope)
        items = [item for item in found if not item.rest]
        return cls(
            now=scope.now,
            fleet=scope.fleet,
            presence=scope.presence,
            dormant=summaries.dormant_count(user),
            inbox=items,
            resting=[item for item in found if item.rest],
            waiting=Counter(item.agent for item in items),
            channels=channels.named_channels(user),
            grammar=_interned(forge.grammar()),
            demo=settings.DEMO,
        )

    @property
    def tree(self) -> list[tuple[int, AgentSummary]]:
        return list(as_tree(self.fleet, attrgetter("id"), attrgetter("parent_id")))


@lru_cache(maxsize=100)
def _interned(grammar: Grammar) -> Grammar:
    """Caches of HTML have it in their keys. Each entry would else keep its own copy of every repository's name."""
    return grammar
