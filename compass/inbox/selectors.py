"""Reads a person's inbox. `fleet`, where a caller has read it already, is all the agents that the person can see."""

from collections.abc import Sequence
from datetime import datetime

from django.utils import timezone
from pydantic import AwareDatetime

from boards import summaries
from boards.summaries import AgentSummary
from compass.accounts.models import Account
from compass.accounts.selectors import shared_with
from compass.core import paging
from compass.inbox import items, rests
from compass.inbox.items.base import Scope
from compass.inbox.priority import by_priority, rank
from compass.inbox.schemas import Inbox, InboxQuery, InboxScope, Item, Order


def inbox(user: Account, fleet: Sequence[AgentSummary] | None = None) -> list[Item]:
    """Returns all that waits on the user and is not resting, the longest wait first."""
    return [item for item in own_items(user, fleet) if not item.rest]


def matching(user: Account, query: InboxQuery) -> list[Item]:
    found = team_items(user) if query.scope == InboxScope.TEAM else own_items(user)
    found = [item for item in found if bool(item.rest) == query.resting]
    return by_priority(found) if query.order == Order.PRIORITY else found


def page(user: Account, query: InboxQuery) -> Inbox:
    def position(item: Item) -> tuple[bool, bool, datetime, str]:
        return rank(item) if query.order == Order.PRIORITY else (False, False, item.since, item.id)

    found = matching(user, query)
    if query.cursor:
        after = paging.read_cursor(query.cursor, tuple[bool, bool, AwareDatetime, str])
        found = [item for item in found if position(item) > after]
    results, cursor = paging.split(found, query.limit or len(found), position)
    return Inbox(results=results, next=cursor)


def own_items(user: Account, fleet: Sequence[AgentSummary] | None = None) -> list[Item]:
    """Returns the items of the user's agents and the asks in the user's channels, resting ones included."""
    fleet = summaries.fleet(user.pk) if fleet is None else fleet
    return _items(user, fleet, [agent for agent in fleet if agent.owner_id == user.pk], team=False)


def team_items(user: Account, fleet: Sequence[AgentSummary] | None = None) -> list[Item]:
    """Returns the items of the fleets that others share with the user, resting ones included."""
    if not (owners := set(shared_with(user))):
        return []
    fleet = summaries.fleet(user.pk) if fleet is None else fleet
    agents = [agent for agent in fleet if agent.owner_id in owners]
    handles = {agent.handle for agent in agents}
    return [item for item in _items(user, fleet, agents, team=True) if item.agent in handles]


def _items(user: Account, fleet: Sequence[AgentSummary], agents: Sequence[AgentSummary], *, team: bool) -> list[Item]:
    now = timezone.now()
    presence = {agent.handle: agent.presence(now) for agent in fleet}
    found = items.build(Scope(user, [agent for agent in agents if not agent.retired], presence, now, team, fleet))
    rests.mark(user, found, {agent.handle: agent.written_at for agent in fleet}, now)
    return found
