"""What base.html shows around every signed-in page: the inbox count, the channels and the tree of agents."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from boards import summaries
from boards.roster import as_tree
from boards.summaries import AgentSummary
from compass.accounts import channels
from compass.accounts.models import Account
from compass.inbox.schemas import Item
from compass.inbox.selectors import own_items
from compass.refs import Grammar
from forge import selectors as forge


@dataclass(frozen=True)
class Layout:
    """Each page's view passes one to its template as `layout`, and reads from it to save repeating its queries."""

    now: datetime
    fleet: list[AgentSummary]
    """The agents that the user can see, without the dormant and the retired ones."""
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
        fleet = summaries.fleet(user.pk)
        now, found = timezone.now(), own_items(user, fleet)
        items = [item for item in found if not item.rest]
        return cls(
            now=now,
            fleet=fleet,
            dormant=summaries.dormant_count(user),
            inbox=items,
            resting=[item for item in found if item.rest],
            waiting=Counter(item.agent for item in items),
            channels=channels.named_channels(user),
            grammar=forge.grammar(),
            demo=settings.DEMO,
        )

    @property
    def tree(self) -> list[tuple[int, AgentSummary]]:
        return list(as_tree(self.fleet, lambda agent: agent.id, lambda agent: agent.parent_id))
