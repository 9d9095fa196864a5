"""What the rules are given: one reading of one person's inbox."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from boards import summaries
from boards.summaries import AgentSummary
from compass.accounts.models import Account
from compass.accounts.presence import Presence
from compass.core.periods import EARLIEST, LATEST
from compass.inbox.schemas import Item


class Window(NamedTuple):
    """The times, both included, between which the wanted items began to wait."""

    since: datetime = EARLIEST
    until: datetime = LATEST


class Scope:
    """A reading of all the items has the whole fleet from the start.

    One for a `window` must be as quick for a large fleet as for a small one. It starts with `summaries.of_note`, the
    agents whose own state may make an item, and a rule calls `include` before it looks up any other. The rules may
    leave out, or get wrong, the items outside the window.
    """

    def __init__(
        self,
        viewer: Account,
        teammates: Collection[int] = (),
        fleet: Sequence[AgentSummary] | None = None,
        window: Window | None = None,
    ) -> None:
        self.viewer, self.now, self.window = viewer, timezone.now(), window or Window()
        self.team = bool(teammates)
        """Whether `agents` are those of the viewer's teammates, and not the viewer's own."""
        self.fleet: list[AgentSummary] = []
        """The agents in use that the viewer can see."""
        self.agents: list[AgentSummary] = []
        """Those of `fleet` whose items are wanted."""
        self.presence: dict[str, Presence] = {}
        """By handle, for each of `fleet`."""
        self.found: dict[str, Item] = {}
        """The items of the earlier rules, by id."""
        self.about: dict[tuple[str, str | None], Item] = {}
        """The items of asks and pull requests, by an agent's handle and the ref as that agent names it."""
        self._owners, self._is_partial = teammates or [viewer.pk], window is not None
        self._add((summaries.of_note if window else summaries.fleet)(viewer.pk) if fleet is None else fleet)

    def include(self, ids: Iterable[int] = (), handles: Iterable[str] = ()) -> None:
        """Adds these agents to `fleet`, if they belong there and are not there yet."""
        if not self._is_partial:
            return
        if new_ids := set(ids).difference(agent.id for agent in self.fleet):
            self._add(summaries.by_id(self.viewer.pk, new_ids))
        if new_handles := set(handles).difference(self.presence):
            self._add(summaries.by_handle(self.viewer.pk, new_handles))

    def _add(self, agents: Sequence[AgentSummary]) -> None:
        self.fleet = [*self.fleet, *agents]
        self.agents = [agent for agent in self.fleet if agent.owner_id in self._owners and not agent.retired]
        self.presence |= {agent.handle: agent.presence(self.now) for agent in agents}
