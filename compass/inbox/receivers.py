from typing import Any

from django.dispatch import receiver

from compass.accounts.models import Account
from compass.comms import notices
from compass.inbox import services
from compass.inbox.models import ItemState


@receiver(notices.delivered)
def announce_delivered_replies(agent: Account, **signal: Any) -> None:
    """The inbox of someone who replied to the agent may now say "delivered"."""
    for user_id in set(ItemState.objects.filter(reply__channel__home_of=agent).values_list("user", flat=True)):
        services.announce(user_id)
