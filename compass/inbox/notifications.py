"""Sends a user's new inbox items to their destinations: each item once, at most once a minute but for a prompt."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from compass.accounts import status
from compass.accounts.models import Account
from compass.core.encryption import decrypt
from compass.core.errors import CompassError, NotFound, Unavailable
from compass.core.tenancy import tenant_scope
from compass.inbox import addresses, destinations, messages, selectors, web_push
from compass.inbox.messages import Message
from compass.inbox.models import Destination
from compass.inbox.schemas import Item, Kind, PushSubscription

logger = logging.getLogger(__name__)

BETWEEN_MESSAGES = timedelta(minutes=1)
BETWEEN_PROMPTS = timedelta(seconds=3)


def claim_due_destinations(users: QuerySet[Account]) -> list[int]:
    """Returns the ids of these users' destinations that have items to send now, and holds each for a minute.

    The conditional update keeps two workers from sending to one destination together.
    """
    now, claimed = timezone.now(), []
    held = dict.fromkeys(["busy_until", "quiet_until"], now + BETWEEN_MESSAGES)
    for user in users.filter(destinations__busy_until__lte=now, retired_at=None).distinct().order_by("pk"):
        free = user.destinations.filter(busy_until__lte=now)
        awake = [destination for destination in free.order_by("pk") if not destination.has_quiet_hours_at(now)]
        waiting = selectors.inbox(user) if awake else []
        for destination in awake:
            unsent = _unsent(destination, waiting)
            due = free if any(_cannot_wait(destination, item) for item in unsent) else free.filter(quiet_until__lte=now)
            if unsent and due.filter(pk=destination.pk).update(**held):
                claimed.append(destination.pk)
    return claimed


def send_notification(tenant_id: int, destination_id: int) -> None:
    """Sends a claimed destination its unsent items. After a failure the claim runs out, and they go with the next."""
    stored = Destination.objects.filter(pk=destination_id)
    with tenant_scope(tenant_id):
        if (destination := stored.first()) is None:
            return
        waiting = selectors.own_items(destination.user)
        unsent = _unsent(destination, waiting)
    compose = messages.for_browser if destination.is_browser else messages.for_address
    for message in compose(unsent, waiting) if unsent else []:
        if not _send(destination, message):
            return
    with tenant_scope(tenant_id):
        stored.update(busy_until=timezone.now() + BETWEEN_PROMPTS)


def send_test(tenant_id: int, destination_id: int) -> None:
    with tenant_scope(tenant_id):
        destination = Destination.objects.filter(pk=destination_id).first()
    if destination:
        send(destination, "Compass: a test", "New inbox items will arrive here.", url=messages.inbox_url())


def send(destination: Destination, title: str, body: str, *, url: str) -> bool:
    """Sends one message of plain text that leads to `url`, records the outcome, and returns whether it was sent.

    `url` is the whole address of one of Compass's pages. Call this outside any transaction.
    """
    return _send(destination, Message(title, body, url))


def remove_signed_out_browsers(tenant_id: int) -> None:
    """A browser whose session merely ran out is told so, or its owner would go on relying on it."""
    with tenant_scope(tenant_id):
        browsers = Destination.objects.exclude(session_key="").select_related("user")
        sessions = {browser: destinations.session_of(browser) for browser in browsers}
    for browser, session in sessions.items():
        if not _lasts(session):
            _sign_out(browser, expired=session is not None)


def _cannot_wait(destination: Destination, item: Item) -> bool:
    """An address may be a mailbox or a shared channel, so only a prompt that can be decided from afar hurries there."""
    return item.kind == Kind.PERMISSION and (destination.is_browser or item.approval_id is not None)


def _unsent(destination: Destination, waiting: Sequence[Item]) -> list[Item]:
    wanted = [item for item in waiting if not item.rest and item.kind not in destination.muted_kinds]
    sent = set(destination.told.filter(item_id__in=[item.id for item in wanted]).values_list("item_id", flat=True))
    return [item for item in wanted if item.id not in sent]


def _lasts(session: Session | None) -> bool:
    return session is not None and session.expire_date > timezone.now()


def _send(destination: Destination, message: Message) -> bool:
    if destination.is_browser:
        with tenant_scope(destination.tenant_id):
            session = destinations.session_of(destination)
        if not _lasts(session):
            _sign_out(destination, expired=session is not None)
            return False
    return _deliver(destination, message)


def _sign_out(browser: Destination, *, expired: bool) -> None:
    with tenant_scope(browser.tenant_id):
        destinations.remove(browser)
    if expired:
        url = settings.BASE_URL + reverse("web:settings", args=["notifications"])
        _deliver(browser, Message("Compass has signed you out", "Sign in to turn notifications on again.", url))


def _deliver(destination: Destination, message: Message) -> bool:
    """Hands the message to the destination's service, and records the outcome."""
    failure = None
    try:
        if destination.is_browser:
            web_push.push(PushSubscription.model_validate_json(decrypt(destination.url)), message)
        else:
            _notify(decrypt(destination.url), message)
    except CompassError as error:
        logger.warning("A notification was not sent: %s", error.detail)
        failure = error
    now = timezone.now()
    # The browser may have subscribed anew meanwhile, and then the outcome is not about what is stored.
    stored = Destination.objects.filter(pk=destination.pk, url=destination.url)
    with tenant_scope(destination.tenant_id):
        if isinstance(failure, NotFound):
            stored.delete()
        elif failure:
            stored.update(failed_at=now)
        elif stored.update(last_sent_at=now, failed_at=None):
            destinations.record_sent(destination, message.items)
        status.announce_settings(destination.user_id)
    return failure is None


def _notify(address: str, message: Message) -> None:
    import apprise

    service = addresses.service_at(address)  # It is checked again, because the operator may have withdrawn its scheme.
    text = f"{message.body}\n{message.url}"
    if not apprise.Apprise(service).notify(text, message.title, body_format=apprise.NotifyFormat.TEXT):
        raise Unavailable(f"{service.service_name} did not take it.")
