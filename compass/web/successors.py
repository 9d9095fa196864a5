"""The agents that a hand-over form suggests."""

from boards.summaries import AgentSummary
from compass.accounts.models import Account
from compass.accounts.presence import Presence
from compass.web.layout import Layout

_READIEST_FIRST = [Presence.IDLE, Presence.WORKING, Presence.WAITING, Presence.OFFLINE]


def suggested(user: Account, layout: Layout) -> list[tuple[AgentSummary, Presence]]:
    own = [agent for agent in layout.fleet if agent.owner_id == user.pk and not agent.is_stopped]
    return sorted(
        ((agent, agent.presence(layout.now)) for agent in own), key=lambda pair: _READIEST_FIRST.index(pair[1])
    )
