"""`ask`: an open ask that the viewer may answer, whoever owns its agent."""

from collections.abc import Iterator

from asks.schemas import WaitingAsk
from asks.selectors import waiting_on
from compass.inbox.items.scope import Scope
from compass.inbox.schemas import Action, Item, Kind
from forge.observations import ForgeState


def find(scope: Scope) -> Iterator[Item]:
    """Later rules need every ask of an agent with a halt or a wait, however far outside the window it is."""
    standing = [agent.id for agent in scope.agents if agent.summary["halt"] or agent.summary["operator_waits"]]
    for item in map(ask_item, waiting_on(scope.viewer, team=scope.team, posted=scope.window, or_by=standing)):
        scope.about[item.agent, item.ref] = item
        yield item


def ask_item(ask: WaitingAsk) -> Item:
    return Item(
        id=f"{Kind.ASK}-{ask.id}",
        kind=Kind.ASK,
        agent=ask.agent,
        ref=ask.ref,
        title=ask.header,
        detail="; ".join(_circumstances(ask)),
        since=ask.posted_at,
        ask_id=ask.id,
        actions=[Action.ANSWER],
    )


def _circumstances(ask: WaitingAsk) -> Iterator[str]:
    if ask.to:
        yield f"It asked @{ask.to}, which has not answered"
    if ask.ref_state not in (None, ForgeState.OPEN):
        yield f"{ask.ref} has since been {ask.ref_state}"
