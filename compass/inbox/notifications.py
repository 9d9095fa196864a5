"""Tells a user's destinations of new inbox items: each item once, in at most one message a minute."""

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
from compass.inbox.models import Destination, Told
from compass.inbox.schemas import Item, NewDestination

logger = logging.getLogger(__name__)

MAX_DESTINATIONS = 10
MAX_LINES = 12
BETWEEN_MESSAGES = timedelta(minutes=1)
REMEMBERED_FOR = timedelta(days=30)

# Chat services read these as mentions, links and markup.
_INERT = str.maketrans({"@": "@\u2060", "<": "\u2039", ">": "\u203a", "]": "]\u2060"})


def add_destination(user: Account, new: NewDestination) -> Destination:
    """What is in the inbox now is not news."""
    service = addresses.service_at(new.url)
    lock(f"destinations {user.pk}")
    known = [decrypt(url) for url in user.destinations.values_list("url", flat=True)]
    if new.url in known:
        raise Conflict("You have this address already.", "url")
    if len(known) >= MAX_DESTINATIONS:
        raise FailedPrecondition(f"You can have {MAX_DESTINATIONS} addresses. Remove one first.", "url")
    masked = service.url(privacy=True).partition("?")[0].rstrip("/")
    destination = Destination.objects.create(user=user, url=encrypt(new.url), label=masked)
    _remember(destination, selectors.inbox(user))
    return destination


def access_destination(user: Account, destination_id: int) -> Destination:
    if destination := user.destinations.filter(pk=destination_id).first():
        return destination
    raise NotFound("You have no such address.")


def remove_destination(user: Account, destination_id: int) -> None:
    access_destination(user, destination_id).delete()


def claim_those_with_news() -> list[int]:
    """Each is then quiet for a minute, so that no two workers send to it together."""
    now, claimed = timezone.now(), []
    for user in Account.objects.filter(destinations__quiet_until__lte=now, retired_at=None).distinct().order_by("pk"):
        waiting = selectors.inbox(user)
        due = user.destinations.filter(quiet_until__lte=now)
        for destination in due.order_by("pk"):
            if _news(destination, waiting) and due.filter(pk=destination.pk).update(quiet_until=now + BETWEEN_MESSAGES):
                claimed.append(destination.pk)
    return claimed


def send_news(tenant_id: int, destination_id: int) -> None:
    """After a failure the items are still news, and go with the next message."""
    with tenant_scope(tenant_id):
        if (destination := Destination.objects.filter(pk=destination_id).first()) is None:
            return
        waiting = selectors.inbox(destination.user)
        news = _news(destination, waiting)
    if news and _send(destination, f"Compass: {len(news)} new in your inbox", _body(news)):
        with tenant_scope(tenant_id):
            if Destination.objects.select_for_update(no_key=True).filter(pk=destination_id).exists():
                _remember(destination, news)
                old = destination.told.filter(told_at__lt=timezone.now() - REMEMBERED_FOR)
                old.exclude(item_id__in=[item.id for item in waiting]).delete()


def send_test(tenant_id: int, destination_id: int) -> None:
    with tenant_scope(tenant_id):
        destination = Destination.objects.filter(pk=destination_id).first()
    if destination:
        _send(destination, "Compass: a test", f"New inbox items will arrive here.\n{_inbox_url()}")


def _news(destination: Destination, waiting: Sequence[Item]) -> list[Item]:
    told = set(destination.told.filter(item_id__in=[item.id for item in waiting]).values_list("item_id", flat=True))
    return [item for item in waiting if item.id not in told]


def _remember(destination: Destination, items: Sequence[Item]) -> None:
    Told.objects.bulk_create((Told(destination=destination, item_id=item.id) for item in items), ignore_conflicts=True)


def _body(news: Sequence[Item]) -> str:
    lines = [
        " ".join(filter(None, [f"{item.agent}, {item.kind}:", item.ref, one_line(item.title)[:100].translate(_INERT)]))
        for item in news[:MAX_LINES]
    ]
    rest = [f"and {len(news) - MAX_LINES} more"] if len(news) > MAX_LINES else []
    return "\n".join([*lines, *rest, _inbox_url(news[0].id)])


def _inbox_url(item_id: str | None = None) -> str:
    return settings.BASE_URL + reverse("web:inbox", fragment=item_id)


def _send(destination: Destination, title: str, body: str) -> bool:
    import apprise

    try:  # The address is checked again, because the operator may have withdrawn its scheme.
        sender = apprise.Apprise(addresses.service_at(decrypt(destination.url)))
        sent = bool(sender.notify(body, title, body_format=apprise.NotifyFormat.TEXT))
    except CompassError as refusal:
        logger.warning("A notification was not sent: %s", refusal.detail)
        sent = False
    outcome = {"last_sent_at": timezone.now(), "failed_at": None} if sent else {"failed_at": timezone.now()}
    with tenant_scope(destination.tenant_id):
        Destination.objects.filter(pk=destination.pk).update(**outcome)
        status.announce_settings(destination.user_id)
    return sent
