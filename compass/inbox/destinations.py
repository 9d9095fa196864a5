"""Adds, changes and removes the addresses and browsers that a user's notifications go to."""

import hashlib
from collections.abc import Sequence

from django.contrib.auth import HASH_SESSION_KEY
from django.contrib.sessions.models import Session
from django.db.models import QuerySet

from compass.accounts import status
from compass.accounts.models import Account
from compass.core.encryption import decrypt, encrypt
from compass.core.errors import Conflict, FailedPrecondition, NotFound
from compass.core.tenancy import lock
from compass.inbox import addresses, selectors, web_push
from compass.inbox.models import Destination, SentNotification
from compass.inbox.schemas import Item, Kind, NewDestination, Preferences, PushSubscription

MAX_ADDRESSES = 10
MAX_BROWSERS = 10


def add_address(user: Account, new: NewDestination) -> Destination:
    service = addresses.service_at(new.url)
    lock(f"destinations {user.pk}")
    known = [decrypt(url) for url in user.destinations.filter(session_key="").values_list("url", flat=True)]
    if new.url in known:
        raise Conflict("You have this address already.", "url")
    if len(known) >= MAX_ADDRESSES:
        raise FailedPrecondition(f"You can have {MAX_ADDRESSES} addresses. Remove one first.", "url")
    return _save(Destination(user=user, url=encrypt(new.url), label=addresses.label_of(service)))


def add_browser(user: Account, new: PushSubscription, *, session_key: str, name: str) -> Destination:
    """A browser that the user has already keeps its preferences. Whoever else had the subscription loses it."""
    web_push.check_endpoint(new.endpoint)
    lock(f"destinations {user.pk}")
    digest = hashlib.sha256(new.endpoint.encode()).hexdigest()
    browser = browser_of(user, session_key).first() or Destination(user=user, session_key=session_key)
    Destination.objects.filter(endpoint_digest=digest).exclude(pk=browser.pk).delete()
    if browser.pk is None and user.destinations.exclude(session_key="").count() >= MAX_BROWSERS:
        raise FailedPrecondition(f"You can have notifications in {MAX_BROWSERS} browsers. Remove one first.")
    browser.url, browser.endpoint_digest = encrypt(new.model_dump_json()), digest
    browser.label, browser.failed_at = name, None
    return _save(browser)


def browser_of(user: Account, session_key: str) -> QuerySet[Destination]:
    return user.destinations.exclude(session_key="").filter(session_key=session_key)


def follow_session(old_key: str, new_key: str) -> None:
    """Keeps a browser's notifications when Django gives its session a new key."""
    Destination.objects.exclude(session_key="").filter(session_key=old_key).update(session_key=new_key)


def session_of(browser: Destination) -> Session | None:
    """Returns None once the session has been ended, by signing out, a new password or deactivation.

    One that it returns may have expired.
    """
    session = Session.objects.filter(pk=browser.session_key).first()
    holds = session and session.get_decoded().get(HASH_SESSION_KEY) == browser.user.get_session_auth_hash()
    return session if holds else None


def access(user: Account, destination_id: int) -> Destination:
    if destination := user.destinations.filter(pk=destination_id).first():
        return destination
    raise NotFound("You have no such address or browser.")


def set_preferences(destination: Destination, new: Preferences) -> None:
    Destination.objects.filter(pk=destination.pk).update(
        muted_kinds=[kind for kind in Kind if kind not in new.kinds], **new.model_dump(exclude={"kinds"})
    )
    status.announce_settings(destination.user_id)


def remove(destination: Destination) -> None:
    Destination.objects.filter(pk=destination.pk, session_key=destination.session_key).delete()
    status.announce_settings(destination.user_id)


def record_sent(destination: Destination, items: Sequence[Item]) -> None:
    SentNotification.objects.bulk_create(
        (SentNotification(destination=destination, item_id=item.id) for item in items), ignore_conflicts=True
    )


def _save(destination: Destination) -> Destination:
    """The items already in the inbox are recorded as sent, so that it gets only later ones."""
    destination.save()
    record_sent(destination, selectors.own_items(destination.user))
    status.announce_settings(destination.user_id)
    return destination
