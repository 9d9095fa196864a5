"""Waits for an ask's answer, holding no thread or connection. A wait keeps no state, so it can be repeated."""

from collections.abc import Callable
from typing import TypeVar

from asks import selectors
from asks.models import Ask
from compass.accounts.models import Account
from compass.accounts.waiting import wait_as
from compass.comms import notices
from compass.comms.blocks import AskState
from compass.core.threads import Deferred, run_in_tenant

T = TypeVar("T")


def topic(ask_id: int) -> str:
    """Returns the `listening.wait_for` topic that is woken when the ask is answered or withdrawn.

    It is also the key of the notice of a withdrawal.
    """
    return f"ask {ask_id}"


def once_settled(viewer: Account, ask_id: int, seconds: float, show: Callable[[Ask], T]) -> T | Deferred[T]:
    """Returns `show(ask)` as soon as the ask is answered or withdrawn, or after `seconds` if it is still open."""
    ask = _read(viewer, ask_id)
    if ask.state != AskState.OPEN or not seconds:
        return show(ask)

    def look() -> T | None:
        # Once the viewer may no longer read the ask, `_read` refuses and so ends the wait.
        return None if selectors.state_for(viewer, ask_id) == AskState.OPEN else show(_read(viewer, ask_id))

    async def finish() -> T:
        shown = await wait_as(viewer, topic(ask_id), look, seconds)
        return shown or await run_in_tenant(viewer.tenant_id, lambda: show(_read(viewer, ask_id)))

    return Deferred(finish)


def _read(viewer: Account, ask_id: int) -> Ask:
    ask = selectors.access_ask(viewer, ask_id)
    if ask.agent_id == viewer.pk:
        if ask.answer_id is not None:
            notices.mark_read(viewer, [ask.answer_id])
        elif ask.state == AskState.WITHDRAWN:
            notices.withdraw(viewer, topic(ask_id))
    return ask
