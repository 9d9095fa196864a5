from collections.abc import Sequence

from django.utils import timezone

from boards import summaries
from boards.summaries import AgentSummary
from compass.accounts.models import Account
from compass.inbox import items
from compass.inbox.items.base import Scope
from compass.inbox.schemas import Item


def inbox(user: Account, fleet: Sequence[AgentSummary] | None = None) -> list[Item]:
    """Returns all that waits on the user: items from the agents they own, and any ask that they may answer."""
    fleet, now = summaries.fleet(user.pk) if fleet is None else fleet, timezone.now()
    agents = [agent for agent in fleet if agent.owner_id == user.pk and not agent.retired]
    return items.build(Scope(user, agents, {agent.handle: agent.presence(now) for agent in fleet}, now))
