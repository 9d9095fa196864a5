"""`budget`: an agent, or the whole fleet, has passed its owner's daily budget."""

from collections.abc import Iterator

from boards.usage.budgets import overruns
from compass.inbox.items.base import item_id
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Item, Kind


def find(scope: Scope) -> Iterator[Item]:
    passed = [] if scope.team else overruns(scope.viewer, scope.now)
    scope.include(overrun.agent_id for overrun in passed if overrun.agent_id)
    handles: dict[int | None, str] = {None: "", **{agent.id: agent.handle for agent in scope.agents}}
    for overrun in passed:
        if overrun.agent_id in handles:
            limit = f"${overrun.limit_usd:,.6f}".rstrip("0").removesuffix(".")
            limit += "0" * (len(limit.partition(".")[2]) == 1)
            yield Item(
                id=item_id(Kind.BUDGET, overrun.pk),
                kind=Kind.BUDGET,
                agent=handles[overrun.agent_id],
                title=f"{'Passed' if overrun.agent_id else 'Your fleet passed'} its daily budget of {limit}",
                detail=f"On {overrun.day:%A}, at list prices. Nothing was stopped.",
                since=overrun.passed_at,
            )
