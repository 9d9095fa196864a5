"""What base.html shows around every signed-in page: the inbox count, the channels and the tree of agents."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from boards import queries, summaries
from boards.roster import as_tree
from boards.summaries import AgentSummary
from compass.accounts import channels
from compass.accounts.models import Account
from compass.inbox.schemas import Item
from compass.inbox.selectors import inbox
from compass.refs import Grammar
from forge import selectors as forge

FOLDED_AFTER = timedelta(days=3)


@dataclass(frozen=True)
class Layout:
    """Each page's view passes one to its template as `layout`, and reads from it to save repeating its queries."""

    now: datetime
    agents: list[AgentSummary]
    """Every agent that the user can see, retired ones included."""
    fleet: list[AgentSummary]
    """The agents that the user can see, without the retired ones."""
    folded: set[str]
    """The handles of agents that lists hide by default: offline for days, with no open ask or pull request."""
    inbox: list[Item]
    waiting: Counter[str]
    """The number of inbox items, by agent's handle."""
    channels: list[str]
    grammar: Grammar
    demo: bool

    @classmethod
    def for_user(cls, user: Account) -> "Layout":
        agents = summaries.fleet(user.pk)
        fleet = [agent for agent in agents if not agent.retired]
        now, items = timezone.now(), inbox(user, agents)
        shared = channels.readable(user).filter(home_of=None, direct=False).order_by("name")
        return cls(
            now=now,
            agents=agents,
            fleet=fleet,
            folded=_folded(fleet, now - FOLDED_AFTER),
            inbox=items,
            waiting=Counter(item.agent for item in items),
            channels=list(shared.values_list("name", flat=True)),
            grammar=forge.grammar(),
            demo=settings.DEMO,
        )

    @property
    def tree(self) -> list[tuple[int, AgentSummary]]:
        shown = [agent for agent in self.fleet if agent.handle not in self.folded]
        return list(as_tree(shown, lambda agent: agent.id, lambda agent: agent.parent_id))

    @property
    def folded_tree(self) -> list[tuple[int, AgentSummary]]:
        return [(0, agent) for agent in self.fleet if agent.handle in self.folded]


def _folded(fleet: list[AgentSummary], long_ago: datetime) -> set[str]:
    gone = [each for each in fleet if (each.last_seen_at or each.created_at) < long_ago and not each.has_open_ask]
    busy = queries.agents_with_open_pull_requests([each.id for each in gone])
    return {each.handle for each in gone if each.id not in busy}
