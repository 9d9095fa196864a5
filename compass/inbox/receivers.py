from typing import Any

from django.contrib.auth.signals import user_logged_out
from django.dispatch import receiver
from django.http import HttpRequest

from boards.history import services as history
from compass.accounts.models import Account
from compass.accounts.services import user_retired
from compass.approvals.models import Approval
from compass.approvals.signals import approval_decided, approval_opened
from compass.comms import notices
from compass.core.celery import enqueue
from compass.inbox import destinations, services, tasks
from compass.inbox.models import Destination, ItemState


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


@receiver(approval_opened)
def notify_without_delay(approval: Approval, **signal: Any) -> None:
    """Its agent stands still until it is decided, so it does not wait for the next sweep."""
    if Destination.objects.filter(user=approval.owner_id).exists():
        enqueue(tasks.queue_notifications_of, approval.tenant_id, approval.owner_id)


@receiver(user_logged_out)
def remove_browser(request: HttpRequest, user: Account | None, **signal: Any) -> None:
    for browser in destinations.browser_of(user, request.session.session_key or "") if user else []:
        destinations.remove(browser)
