"""Holds a hook's request until its prompt is decided, with no thread or connection. It can be repeated."""

from compass.accounts.models import Account
from compass.approvals import selectors, services
from compass.approvals.models import Approval
from compass.approvals.schemas import ApprovalState, Outcome
from compass.core.listening import wait_for

_CLOSED = Outcome(state=ApprovalState.CLOSED)


async def outcome(agent: Account, approval: Approval | None, seconds: float) -> Outcome:
    if approval is None:
        return _CLOSED
    settled = await wait_for(agent.tenant_id, services.topic(approval.pk), lambda: _look(approval), seconds)
    return settled or Outcome(state=ApprovalState.OPEN)


def _look(asked: Approval) -> Outcome | None:
    """An agent that has been retired or given to someone else gets no decision."""
    same_owner = Approval.objects.filter(pk=asked.pk, agent__owner=asked.owner_id, agent__retired_at=None)
    if (approval := same_owner.exclude(heard_at=None).defer("content").first()) is None:
        return _CLOSED
    return None if approval.state == ApprovalState.OPEN else selectors.outcome_of(approval) or _CLOSED
