"""`ask`: an open ask that the viewer may answer, whoever owns its agent."""

from collections.abc import Iterator

from asks.schemas import WaitingAsk
from asks.selectors import waiting_on
from compass.inbox.items.base import Scope
from compass.inbox.schemas import Action, Item, Kind
from forge.observations import ForgeState


def find(scope: Scope) -> Iterator[Item]:
    for item in map(ask_item, waiting_on(scope.viewer, team=scope.team)):
        scope.about[item.agent, item.ref] = item
        yield item


def ask_item(ask: WaitingAsk) -> Item:
    return Item(
        id=f"{Kind.ASK}-{ask.id}",
        kind=Kind.ASK,
        agent=ask.agent,
        ref=ask.ref,
        title=ask.header,
        detail="" if ask.ref_state in (None, ForgeState.OPEN) else f"{ask.ref} has since been {ask.ref_state}",
        since=ask.posted_at,
        ask_id=ask.id,
        actions=[Action.ANSWER],
    )
