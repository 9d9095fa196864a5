"""The agents that a hand-over form suggests."""

from collections.abc import Iterable

from django.template.defaultfilters import pluralize
from django.utils.safestring import SafeString, mark_safe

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


def options(successors: Iterable[tuple[AgentSummary, Presence]]) -> SafeString:
    """For a datalist. A template's loop takes a fifth of an agent's page at 200 agents. A handle needs no escaping."""
    counted = ((agent.handle, presence, agent.summary["task_count"]) for agent, presence in successors)
    return mark_safe(
        "".join(f'<option value="{to}">{presence}, {n} task{pluralize(n)}</option>' for to, presence, n in counted)
    )
