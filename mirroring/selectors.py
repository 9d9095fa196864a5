from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import F, Q, QuerySet

from compass.accounts import channels
from compass.accounts.models import Account, Channel
from compass.accounts.selectors import ANY_VIEWER
from compass.core import prepared
from compass.core.errors import NotFound
from forge.models import Subscription
from mirroring.models import ON_NO_ASK, Mirror, Mode, State
from mirroring.schemas import MirrorOut, SettingOut, Settings, StuckMirror

MOST_ON_A_PAGE = 100


def settings(viewer: Account) -> Settings:
    modes = Subscription.objects.order_by("repo").values_list("repo", "mirror_setting__mode")
    results = [SettingOut(repo=repo, mode=mode or Mode.OFF) for repo, mode in modes]
    return Settings(results=results, can_edit=viewer.is_admin)


def mode_of(repo: str, *, service: str | None = None) -> tuple[int | None, Mode]:
    """Returns the id and the mode of the name's subscription. With `service`, one on another forge does not count."""
    subscriptions = Subscription.objects.filter(service=service) if service else Subscription.objects.all()
    found = subscriptions.filter(repo=repo).values_list("pk", "mirror_setting__mode").first()
    return (found[0], Mode(found[1] or Mode.OFF)) if found else (None, Mode.OFF)


def readable(viewer: Account) -> QuerySet[Mirror]:
    return Mirror.objects.filter(channel__in=channels.readable(viewer)).select_related("topic")


def access_mirror(viewer: Account, mirror_id: UUID) -> Mirror:
    mirror = Mirror.objects.select_related("topic").filter(pk=mirror_id).first()
    if mirror and channels.may_read(viewer, mirror.channel_id):
        return mirror
    raise NotFound(f"There is no mirror {mirror_id} that you can read.")


def of_threads(viewer: Account, channel: Channel, *conditions: Q) -> list[MirrorOut]:
    """A channel's latest mirrors that no ask carries, oldest first. A cancelled one goes with its comment."""
    latest = readable(viewer).filter(ON_NO_ASK, *conditions, channel=channel).order_by("-created_at")[:MOST_ON_A_PAGE]
    return [describe(mirror) for mirror in latest][::-1]


def on_a_page(viewer: Account, channel: Channel, topic: str, message_ids: list[int]) -> list[MirrorOut]:
    """Those of `of_threads` that copy this topic, or one of these messages."""
    if not _any_on_no_ask(channel=channel.pk):
        return []  # As in most channels. Building the query would take a fifth of the page's time.
    return of_threads(viewer, channel, Q(topic__name=topic) | Q(topic=None, message_ids__overlap=message_ids))


@prepared.Query
def _any_on_no_ask() -> QuerySet[Mirror, Any]:
    return Mirror.objects.filter(ON_NO_ASK, channel=prepared.Parameter("channel")).values_list("pk")[:1]


def by_id(viewer: Account, ids: Collection[UUID]) -> dict[UUID, MirrorOut]:
    return {mirror.pk: describe(mirror) for mirror in readable(viewer).filter(pk__in=ids)}


def following_answers(ids: Collection[UUID]) -> set[UUID]:
    """Returns those of these mirrors whose state, mode and requester let a person's answer be published."""
    if not ids:
        return set()  # The usual case, and building the query takes longer than running it.
    mode = "subscription__mirror_setting__mode"
    allowed = Mirror.objects.filter(Q((mode, Mode.AUTO)) | Q((mode, F("needs"))), pk__in=ids, actor__retired_at=None)
    return set(allowed.exclude(state=State.REFUSED).values_list("pk", flat=True))


def stuck(user: Account) -> list[StuckMirror]:
    """The mirrors that need a person, of those that the user or their agents requested or asked."""
    return [StuckMirror(*row) for row in _stuck(viewer=user.pk)]


@prepared.Query
def _stuck() -> QuerySet[Mirror, Any]:
    theirs = Q(actor=ANY_VIEWER.pk) | Q(actor__owner=ANY_VIEWER.pk) | Q(agent__owner=ANY_VIEWER.pk)
    mirrors = readable(ANY_VIEWER).filter(theirs, stuck_since__isnull=False)
    return mirrors.values_list("pk", "agent__handle", "ref", "url", "error", "cancelled", "stuck_since")


def describe(mirror: Mirror) -> MirrorOut:
    return MirrorOut(
        id=mirror.pk,
        state=mirror.state,
        ref=mirror.ref,
        url=mirror.url or None,
        error=mirror.error or None,
        ask_id=mirror.source_ask_id,
        topic=mirror.topic.name if mirror.topic else None,
        message_ids=mirror.message_ids,
        posted_message_ids=mirror.posted_message_ids,
        cancelled=mirror.cancelled,
    )
