from typing import Any

from django.dispatch import receiver

from boards.history import services as history
from compass.accounts.models import Account
from compass.accounts.services import user_retired
from compass.approvals.models import Approval
from compass.approvals.signals import approval_decided
from compass.comms import notices
from compass.inbox import services
from compass.inbox.models import ItemState


@receiver(notices.delivered)
def announce_delivered_replies(agent: Account, **signal: Any) -> None:
    """The inbox of someone who replied to the agent may now say "delivered"."""
    for user_id in set(ItemState.objects.filter(reply__channel__home_of=agent).values_list("user", flat=True)):
        services.announce(user_id)


@receiver(user_retired)
def forget_destinations(user: Account, **signal: Any) -> None:
    """That also stops what is queued, and reactivating them does not revive a phone that they have lost."""
    user.destinations.all().delete()


@receiver(approval_decided)
def record_decision(approval: Approval, **signal: Any) -> None:
    """Boards and approvals do not import each other, so this app joins them."""
    history.record_decision(
        approval.agent_id, approval.owner_id, tool=approval.tool, decision=approval.state, asked_at=approval.asked_at
    )
