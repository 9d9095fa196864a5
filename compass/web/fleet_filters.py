"""The filters on Fleet. The page applies them at every key, so what is half typed narrows the list and is no error."""

from collections.abc import Sequence
from datetime import datetime

from django.http import QueryDict

from boards import search
from boards.inputs import Filters
from boards.schemas import HaltKind, TaskState, WaitingOn
from boards.summaries import AgentSummary, is_stale
from compass.accounts.models import Account
from compass.core.schemas import Choice, Input
from compass.web.forms import filled_in
from compass.web.layout import Layout


class HaltFilter(Choice):
    ANY = "any"
    DONE = HaltKind.DONE
    BLOCKED = HaltKind.BLOCKED
    AWAITING_USER = HaltKind.AWAITING_USER


SELECTS = {
    "state": ("State", TaskState.choices()),
    "waiting_on": ("Waiting on", WaitingOn.choices()),
    "halt": ("Halt", HaltFilter.choices()),
}

_OF_TASKS = ("query", "ref", "state", "waiting_on")


class _OfAgents(Input):
    agent: str = ""
    """Parts of handles or names, any of which may match."""
    halt: HaltFilter | None = None
    stale: bool = False

    def admits(self, agent: AgentSummary, now: datetime) -> bool:
        parts, halt = self.agent.casefold().replace(",", " ").replace("@", " ").split(), agent.summary["halt"]
        if parts and not any(part in f"{agent.handle} {agent.display_name}".casefold() for part in parts):
            return False
        if self.halt and not (halt and self.halt in (HaltFilter.ANY, halt["kind"])):
            return False
        return not self.stale or is_stale(agent.presence(now), agent.unwritten_since, now)


def read(address: QueryDict) -> dict[str, str]:
    """Returns the filters that are set. An `agent` that is repeated becomes one list, as the field shows it."""
    agents = ", ".join(filter(str.strip, address.getlist("agent")))
    return filled_in(address, *_OF_TASKS, "halt", "stale") | ({"agent": agents} if agents else {})


def apply(user: Account, layout: Layout, agents: Sequence[AgentSummary], given: dict[str, str]) -> list[AgentSummary]:
    of_agents = _OfAgents.parse({name: value for name, value in given.items() if name not in _OF_TASKS})
    agents = [agent for agent in agents if of_agents.admits(agent, layout.now)]
    if of_tasks := {name: value for name, value in given.items() if name in _OF_TASKS}:
        found = search.among(user, [agent.id for agent in agents], Filters.parse(of_tasks), layout.grammar)
        return [agent for agent in agents if agent.id in found]
    return agents
