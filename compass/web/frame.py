"""What every signed-in page shows around its own content."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from boards import summaries, ties
from boards.roster import as_tree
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
    now: datetime
    members: list[Member]
    fleet: list[Member]
    """The members that are not retired."""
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
        fleet = [member for member in members if not member.retired]
        now, items = timezone.now(), inbox(user, members)
        shared = channels.readable(user).filter(home_of=None).order_by("name")
        return cls(
            now=now,
            members=members,
            fleet=fleet,
            folded=_folded(fleet, now - FOLDED_AFTER),
            inbox=items,
            waiting=Counter(item.agent for item in items),
            channels=list(shared.values_list("name", flat=True)),
            grammar=forge.grammar(),
            demo=settings.DEMO,
        )

    @property
    def tree(self) -> list[tuple[int, Member]]:
        shown = [member for member in self.fleet if member.handle not in self.folded]
        return list(as_tree(shown, lambda member: member.id, lambda member: member.parent_id))

    @property
    def folded_tree(self) -> list[tuple[int, Member]]:
        return [(0, member) for member in self.fleet if member.handle in self.folded]


def _folded(fleet: list[Member], long_ago: datetime) -> set[str]:
    gone = [each for each in fleet if (each.last_seen_at or each.created_at) < long_ago and not each.has_open_ask]
    busy = ties.with_open_pull_requests([each.id for each in gone])
    return {each.handle for each in gone if each.id not in busy}
