"""Reads a person's inbox. `fleet`, where a caller has read it already, is all the agents that the person can see."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from pydantic import AwareDatetime

from boards.summaries import AgentSummary
from compass.accounts.models import Account
from compass.accounts.selectors import sharing_owners
from compass.core import paging
from compass.core.periods import EARLIEST
from compass.inbox import items, rests
from compass.inbox.items import pull_requests
from compass.inbox.items.scope import Scope, Window
from compass.inbox.priority import by_priority, rank
from compass.inbox.schemas import Inbox, InboxQuery, InboxScope, Item, Order

Position = tuple[bool, bool, datetime, str]

MOST_IN_A_WINDOW = 1000
"""Pull requests. Beyond that, reading the whole fleet at once is quicker."""


def inbox(user: Account, fleet: Sequence[AgentSummary] | None = None) -> list[Item]:
    """Returns all that waits on the user and is not resting, the longest wait first."""
    return [item for item in own_items(user, fleet) if not item.rest]


def matching(user: Account, query: InboxQuery, window: Window | None = None) -> list[Item]:
    found = (team_items if query.scope == InboxScope.TEAM else own_items)(user, window=window)
    found = [item for item in found if bool(item.rest) == query.resting]
    return by_priority(found) if query.order == Order.PRIORITY else found


def page(user: Account, query: InboxQuery) -> Inbox:
    def position(item: Item) -> Position:
        return rank(item) if query.order == Order.PRIORITY else (False, False, item.since, item.id)

    after = paging.read_cursor(query.cursor, tuple[bool, bool, AwareDatetime, str]) if query.cursor else None
    for window in _windows(query, after):
        found = [item for item in matching(user, query, window) if after is None or position(item) > after]
        if query.limit and len(found) > query.limit:
            break
    results, cursor = paging.split(found, query.limit or len(found), position)
    return Inbox(results=results, next=cursor)


def _windows(query: InboxQuery, after: Position | None) -> Iterator[Window | None]:
    """Yields ever longer times in which to look for a page, and at last None for all the items.

    Most of a large inbox is pull requests, so the first is as long as those alone need to fill the page.
    """
    if query.limit and query.order == Order.WAIT and not query.resting:
        since, count = after[2] if after else EARLIEST, query.limit + 2
        while count <= MOST_IN_A_WINDOW and (until := pull_requests.time_of_nth(count, since)):
            yield Window(since, until)
            count *= 4
    yield None


def own_items(user: Account, fleet: Sequence[AgentSummary] | None = None, window: Window | None = None) -> list[Item]:
    """Returns the items of the user's agents and the asks in the user's channels, resting ones included."""
    return items_in(Scope(user, (), fleet, window))


def team_items(user: Account, fleet: Sequence[AgentSummary] | None = None, window: Window | None = None) -> list[Item]:
    """Returns the items of the fleets that others share with the user, resting ones included."""
    if not (owners := sharing_owners(user)):
        return []
    found = items_in(scope := Scope(user, owners, fleet, window))
    handles = {agent.handle for agent in scope.agents}
    return [item for item in found if item.agent in handles]


def items_in(scope: Scope) -> list[Item]:
    """Returns all that the rules find, resting or not."""
    since, until = scope.window
    found = [item for item in items.build(scope) if since <= item.since <= until]
    rests.mark(scope.viewer, found, {agent.handle: agent.written_at for agent in scope.fleet}, scope.now)
    return found
