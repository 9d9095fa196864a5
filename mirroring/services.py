"""Sets mirror modes, and creates, revises, moves and cancels mirrors."""

from collections.abc import Collection
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from compass.accounts import channels, throttling
from compass.accounts.models import Account
from compass.comms.models import Message
from compass.core import prepared
from compass.core.errors import CompassError, Conflict, FailedPrecondition, InvalidArgument, NotFound, PermissionDenied
from compass.refs import Ref
from forge.models import Service, Subscription
from forge.providers import registry
from forge.services import audit
from mirroring import outbox, permission, sources
from mirroring.models import Mirror, MirrorSetting, Mode, State
from mirroring.schemas import ModeChange
from mirroring.selectors import mode_of
from mirroring.sources import Source

NEW_PER_HOUR = 300


def set_mode(actor: Account, change: ModeChange) -> MirrorSetting:
    """Also refuses unfinished mirrors that the new mode forbids, so that raising it again publishes no old text."""
    if not actor.is_admin:
        raise PermissionDenied("Only a tenant admin can change where Compass mirrors.")
    if (subscription := Subscription.objects.filter(repo=change.repo).first()) is None:
        raise NotFound(f"{change.repo} is not subscribed. Subscribe it first.", "repo")
    setting, _ = MirrorSetting.objects.update_or_create(subscription=subscription, defaults={"mode": change.mode})
    unfinished = outbox.locked().filter(subscription=subscription, state__in=[State.PENDING, State.FAILED])
    for mirror in unfinished.filter(cancelled=False).order_by("pk"):
        if not change.mode.allows(mirror.needs):
            outbox.refuse(mirror, permission.too_low(change.repo, change.mode))
    return setting


def request(actor: Account, source: Source, ref: Ref, note: str = "") -> Mirror:
    """An agent's request needs `auto`, and a user's `manual`. The caller holds the source's lock."""
    needs = Mode.AUTO if actor.is_agent else Mode.MANUAL
    service = registry.service_of(ref.repo)
    subscription_id = permission.require(actor, source.channel_id, service, ref, needs)
    if (mirror := _existing(source, service, ref)) is None:
        throttling.count_new(actor, "mirrors", NEW_PER_HOUR)
        mirror = _new(source, service, ref)
    mirror.actor, mirror.needs, mirror.subscription_id = actor, needs, subscription_id
    mirror.agent = source.ask.author if source.ask else actor if actor.is_agent else None
    mirror.note, mirror.message_ids, mirror.requested_revision = note, source.message_ids, mirror.revision + 1
    outbox.revise(mirror)
    return mirror


def mirror_new_ask(ask: Message, stored_ref: str) -> None:
    """Mirrors the ask if the mode is `auto`. A refusal is recorded on the mirror, and does not fail the ask."""
    ref = sources.present(stored_ref)
    if mode_of(ref.repo)[1] != Mode.AUTO:
        return
    source = sources.of_ask(ask)
    try:
        request(ask.author, source, ref)
    except CompassError as refusal:
        mirror = _new(source, registry.service_of(ref.repo), ref)
        mirror.actor, mirror.agent, mirror.needs = ask.author, ask.author, Mode.AUTO
        outbox.refuse(mirror, refusal.detail)


def follow_ask(ask: Message, answer: Message | None) -> None:
    """Updates the comment of an ask that was answered or withdrawn, if the mode and the grant still allow it."""
    sources.lock_source(sources.ask_key(ask))
    if (mirror := outbox.locked().filter(ask=ask).exclude(state=State.REFUSED).first()) is None:
        return
    ref = sources.present(mirror.ref)
    if answer is not None and answer.author.is_agent:
        if mode_of(ref.repo)[1] != Mode.AUTO:
            return
        mirror.needs = Mode.AUTO
    try:
        permission.require_still(mirror, ref)
    except CompassError as refusal:
        mirror.revision += 1  # A write that is on its way must not pass for the latest text.
        outbox.refuse(mirror, refusal.detail)
    else:
        mirror.message_ids += [answer.pk] if answer else []
        outbox.revise(mirror)


def hand_over(ask_ids: Collection[int], successor: Account) -> None:
    """Makes these asks' mirrors the successor's. The caller holds both agents' locks."""
    Mirror.objects.filter(ask__in=ask_ids).update(agent=successor)


def retry(actor: Account, mirror: Mirror) -> Mirror:
    """Retries a failed mirror now, with its failure count reset. One that is pending or done stays as it is."""
    if actor.pk != mirror.actor_id:
        channels.require_poster(actor, mirror.channel)
    mirror = _lock(mirror)
    if mirror.state == State.REFUSED and not mirror.cancelled:
        raise FailedPrecondition(f"{mirror.error} Only a new request can post this mirror.")
    _try_again(mirror)
    return mirror


def request_again(actor: Account, mirror: Mirror) -> Mirror:
    """Brings the comment up to date with its source, or posts one that was refused."""
    source, mirror = _lock_with_source(actor, mirror)
    return request(actor, source, sources.present(mirror.ref), _own_note(actor, mirror))


def move(actor: Account, mirror: Mirror, ref: Ref) -> Mirror:
    """Cancels the mirror and returns a new one of the same source. If the new one is refused, neither happens."""
    source, mirror = _lock_with_source(actor, mirror)
    if sources.present(mirror.ref) == ref:
        raise InvalidArgument(f"It is mirrored to {ref} already. Name another issue or pull request.", "ref")
    cancel(actor, mirror)
    return request(actor, source, ref, _own_note(actor, mirror))


def cancel(actor: Account, mirror: Mirror) -> Mirror:
    """Frees the source at once, and has a worker delete the comment. Cancelling again retries a failed deletion."""
    mirror = _lock(mirror)
    permission.require_to_cancel(actor, mirror)
    if mirror.cancelled:
        _try_again(mirror)
        return mirror
    mirror.cancelled, mirror.ask, mirror.failures = True, None, 0
    if mirror.first_sent_at is None:
        mirror.lease = mirror.leased_until = None  # A worker that has set out finds its lease gone before it writes.
        outbox.save(mirror, State.CANCELLED, due_at=None)
    else:
        outbox.save(mirror, State.PENDING, due_at=timezone.now())
    audit.record(actor, "cancel_mirror", mirror.ref, f"Mirror {mirror.pk} was cancelled. {mirror.url}".strip())
    return mirror


def _try_again(mirror: Mirror) -> None:
    if mirror.state in (State.FAILED, State.REFUSED):
        mirror.failures = 0
        outbox.save(mirror, State.PENDING, due_at=timezone.now())


def _lock(mirror: Mirror) -> Mirror:
    sources.lock_source(mirror.source)
    if (locked := outbox.locked().filter(pk=mirror.pk).first()) is None:
        raise NotFound(f"Mirror {mirror.pk} has been replaced by another.")
    return locked


def _lock_with_source(actor: Account, mirror: Mirror) -> tuple[Source, Mirror]:
    if (mirror := _lock(mirror)).cancelled:
        raise Conflict(f"The mirror on {mirror.ref} has been cancelled or moved.")
    return sources.of_mirror(actor, mirror), mirror


def _own_note(actor: Account, mirror: Mirror) -> str:
    """The comment credits its note to whoever made the latest request."""
    return mirror.note if actor.pk == mirror.actor_id else ""


def drive_failed(agent: Account) -> None:
    """Retries each of the agent's failed mirrors once. Every board write calls it, so with none it is one query."""
    if failed := [mirror_id for (mirror_id,) in _lock_failed(agent=agent.pk, now=timezone.now())]:
        for mirror in Mirror.objects.filter(pk__in=failed):
            outbox.save(mirror, State.FAILED, due_at=timezone.now(), error=mirror.error)


@prepared.Query
def _lock_failed() -> QuerySet[Mirror, Any]:
    failed = Mirror.objects.filter(
        agent=prepared.Parameter("agent"), state=State.FAILED, due_at__gt=prepared.Parameter("now")
    )
    return failed.select_for_update(skip_locked=True).values_list("pk")


def _existing(source: Source, service: str, ref: Ref) -> Mirror | None:
    for mirror in outbox.locked().filter(source=source.key, cancelled=False).order_by("pk"):
        if sources.present(mirror.ref) == ref:
            if mirror.service != service:  # The name has changed forge since, where that comment's id means another.
                raise Conflict(f"This was mirrored to {mirror.ref} on {Service(mirror.service).label} before.", "ref")
            return mirror
        if source.ask is not None:
            if mirror.state != State.REFUSED or mirror.first_sent_at is not None:
                raise Conflict(f"Ask {source.ask.pk} is mirrored to {mirror.ref}. Cancel that mirror first.", "ref")
            mirror.delete()
    return None


def _new(source: Source, service: str, ref: Ref) -> Mirror:
    mirror = Mirror(source=source.key, channel_id=source.channel_id, ask=source.ask, topic=source.topic, ref=str(ref))
    mirror.service, mirror.message_ids = service, source.message_ids
    return mirror
