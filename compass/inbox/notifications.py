"""Sends a user's new inbox items to their destinations: each item once, in at most one message a minute."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from compass.accounts import status
from compass.accounts.models import Account
from compass.core.encryption import decrypt, encrypt
from compass.core.errors import CompassError, Conflict, FailedPrecondition, NotFound
from compass.core.fence import one_line
from compass.core.tenancy import lock, tenant_scope
from compass.inbox import addresses, selectors
from compass.inbox.models import Destination, SentNotification
from compass.inbox.priority import by_priority
from compass.inbox.schemas import Item, NewDestination

logger = logging.getLogger(__name__)

MAX_DESTINATIONS = 10
MAX_LINES = 12
BETWEEN_MESSAGES = timedelta(minutes=1)
REMEMBERED_FOR = timedelta(days=30)

# Chat services read these as mentions, links and markup.
_NO_MARKUP = str.maketrans({"@": "@\u2060", "<": "\u2039", ">": "\u203a", "]": "]\u2060"})


def add_destination(user: Account, new: NewDestination) -> Destination:
    """Adds an address. The items already in the inbox are recorded as sent, so that it gets only later ones."""
    service = addresses.service_at(new.url)
    lock(f"destinations {user.pk}")
    known = [decrypt(url) for url in user.destinations.values_list("url", flat=True)]
    if new.url in known:
        raise Conflict("You have this address already.", "url")
    if len(known) >= MAX_DESTINATIONS:
        raise FailedPrecondition(f"You can have {MAX_DESTINATIONS} addresses. Remove one first.", "url")
    masked = service.url(privacy=True).partition("?")[0].rstrip("/")
    destination = Destination.objects.create(user=user, url=encrypt(new.url), label=masked)
    _record_sent(destination, selectors.own_items(user))
    return destination


def access_destination(user: Account, destination_id: int) -> Destination:
    if destination := user.destinations.filter(pk=destination_id).first():
        return destination
    raise NotFound("You have no such address.")


def remove_destination(user: Account, destination_id: int) -> None:
    access_destination(user, destination_id).delete()


def claim_due_destinations() -> list[int]:
    """Returns the ids of the destinations with unsent items, and marks each quiet for a minute.

    The conditional update keeps two workers from sending to one destination together.
    """
    now, claimed = timezone.now(), []
    quiet_until = now + BETWEEN_MESSAGES
    for user in Account.objects.filter(destinations__quiet_until__lte=now, retired_at=None).distinct().order_by("pk"):
        waiting = selectors.inbox(user)
        due = user.destinations.filter(quiet_until__lte=now)
        for destination in due.order_by("pk"):
            if _unsent(destination, waiting) and due.filter(pk=destination.pk).update(quiet_until=quiet_until):
                claimed.append(destination.pk)
    return claimed


def send_notification(tenant_id: int, destination_id: int) -> None:
    """Sends the destination's unsent items in one message. After a failure they go with the next message."""
    with tenant_scope(tenant_id):
        if (destination := Destination.objects.filter(pk=destination_id).first()) is None:
            return
        waiting = selectors.own_items(destination.user)
        unsent = _unsent(destination, waiting)
    title = f"Compass: {len(unsent)} new in your inbox"
    if unsent and send(destination, title, _body(unsent), url=_item_url(unsent[0], waiting)):
        with tenant_scope(tenant_id):
            if Destination.objects.select_for_update(no_key=True).filter(pk=destination_id).exists():
                _record_sent(destination, unsent)
                old = destination.told.filter(told_at__lt=timezone.now() - REMEMBERED_FOR)
                old.exclude(item_id__in=[item.id for item in waiting]).delete()


def send_test(tenant_id: int, destination_id: int) -> None:
    with tenant_scope(tenant_id):
        destination = Destination.objects.filter(pk=destination_id).first()
    if destination:
        send(destination, "Compass: a test", "New inbox items will arrive here.", url=_inbox_url())


def _unsent(destination: Destination, waiting: Sequence[Item]) -> list[Item]:
    sent = set(destination.told.filter(item_id__in=[item.id for item in waiting]).values_list("item_id", flat=True))
    return [item for item in waiting if item.id not in sent and not item.rest]


def _record_sent(destination: Destination, items: Sequence[Item]) -> None:
    SentNotification.objects.bulk_create(
        (SentNotification(destination=destination, item_id=item.id) for item in items), ignore_conflicts=True
    )


def _body(unsent: Sequence[Item]) -> str:
    lines = map(_line, unsent[:MAX_LINES])
    rest = [f"and {len(unsent) - MAX_LINES} more"] if len(unsent) > MAX_LINES else []
    return "\n".join([*lines, *rest])


def _item_url(first: Item, waiting: Sequence[Item]) -> str:
    folded = any(item.folded for item in by_priority(each for each in waiting if not each.rest) if item.id == first.id)
    return _inbox_url(first.id, unfold=first.agent if folded else None)


def _line(item: Item) -> str:
    title = one_line(item.title)[:100].translate(_NO_MARKUP)
    return " ".join(filter(None, [item.agent and f"{item.agent},", f"{item.kind}:", item.ref, title]))


def _inbox_url(item_id: str | None = None, *, unfold: str | None = None) -> str:
    return settings.BASE_URL + reverse("web:inbox", query={"unfold": unfold} if unfold else None, fragment=item_id)


def send(destination: Destination, title: str, body: str, *, url: str) -> bool:
    """Sends one message of plain text that leads to `url`, records the outcome, and returns whether it was sent.

    `url` is the whole address of one of Compass's pages. Call this outside any transaction.
    """
    import apprise

    try:  # The address is checked again, because the operator may have withdrawn its scheme.
        sender = apprise.Apprise(addresses.service_at(decrypt(destination.url)))
        sent = bool(sender.notify(f"{body}\n{url}", title, body_format=apprise.NotifyFormat.TEXT))
    except CompassError as refusal:
        logger.warning("A notification was not sent: %s", refusal.detail)
        sent = False
    outcome = {"last_sent_at": timezone.now(), "failed_at": None} if sent else {"failed_at": timezone.now()}
    with tenant_scope(destination.tenant_id):
        Destination.objects.filter(pk=destination.pk).update(**outcome)
        status.announce_settings(destination.user_id)
    return sent
