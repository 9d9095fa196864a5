"""The agents that a hand-over form suggests."""

from collections.abc import Iterable
from functools import lru_cache

from django.template.defaultfilters import pluralize
from django.utils.safestring import SafeString

from boards.summaries import AgentSummary
from compass.accounts.models import Account
from compass.accounts.presence import Presence
from compass.web.layout import Layout

_READIEST_FIRST = [Presence.IDLE, Presence.WORKING, Presence.WAITING, Presence.OFFLINE]


def suggested(user: Account, layout: Layout) -> list[tuple[AgentSummary, Presence]]:
    own = [agent for agent in layout.fleet if agent.owner_id == user.pk and not agent.is_stopped]
    pairs = [(agent, layout.presence[agent.handle]) for agent in own]
    return [pair for readiest in _READIEST_FIRST for pair in pairs if pair[1] is readiest]


def options(successors: Iterable[tuple[AgentSummary, Presence]]) -> SafeString:
    """For a datalist. A template's loop takes a fifth of an agent's page at 200 agents. A handle needs no escaping."""
    return SafeString("".join([_option(to.handle, presence, to.summary["task_count"]) for to, presence in successors]))


@lru_cache(maxsize=10_000)
def _option(handle: str, presence: Presence, tasks: int) -> str:
    return f'<option value="{handle}">{presence}, {tasks} task{pluralize(tasks)}</option>'
