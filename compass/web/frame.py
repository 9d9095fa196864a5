"""What every signed-in page shows around its own content."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from boards import summaries, ties
from boards.inputs import RosterQuery, Scope
from boards.roster import as_tree, roster
from boards.schemas import RosterEntry
from boards.summaries import Member
from compass.accounts import channels
from compass.accounts.models import Account
from compass.inbox.schemas import Item
from compass.inbox.selectors import inbox
from compass.refs import Grammar
from forge import selectors as forge

FOLDED_AFTER = timedelta(days=3)


@dataclass(frozen=True)
class Frame:
    members: list[Member]
    fleet: list[RosterEntry]
    folded: set[str]
    """The handles of agents that are long gone and have left nothing open."""
    inbox: list[Item]
    waiting: Counter[str]
    """Inbox items by agent."""
    channels: list[str]
    grammar: Grammar
    demo: bool

    @classmethod
    def of(cls, user: Account) -> "Frame":
        members = summaries.fleet(user.pk)
        items = inbox(user, members)
        shared = channels.readable(user).filter(home_of=None).order_by("name")
        return cls(
            members=members,
            fleet=roster(user, RosterQuery(scope=Scope.ALL, limit=5000), members).parsed().results,
            folded=_folded(members),
            inbox=items,
            waiting=Counter(item.agent for item in items),
            channels=list(shared.values_list("name", flat=True)),
            grammar=forge.grammar(),
            demo=settings.DEMO,
        )

    @property
    def tree(self) -> list[tuple[int, RosterEntry]]:
        return list(as_tree([entry for entry in self.fleet if entry.handle not in self.folded]))

    @property
    def folded_tree(self) -> list[tuple[int, RosterEntry]]:
        return [(0, entry) for entry in self.fleet if entry.handle in self.folded]


def _folded(members: list[Member]) -> set[str]:
    long_ago = timezone.now() - FOLDED_AFTER
    gone = [each for each in members if (each.last_seen_at or each.created_at) < long_ago and not each.has_open_ask]
    busy = ties.with_open_pull_requests([each.id for each in gone])
    return {each.handle for each in gone if each.id not in busy and not each.retired}
