from uuid import UUID

from django.db.models import QuerySet

from compass.accounts import channels
from compass.accounts.models import Account, Channel
from compass.core.errors import NotFound
from forge.models import Subscription
from mirroring.models import ON_NO_ASK, Mirror, Mode
from mirroring.schemas import MirrorOut, SettingOut, Settings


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
    if mirror := readable(viewer).filter(pk=mirror_id).first():
        return mirror
    raise NotFound(f"There is no mirror {mirror_id} that you can read.")


def of_threads(viewer: Account, channel: Channel) -> list[MirrorOut]:
    """A channel's mirrors that no ask carries, oldest first, in one query. A cancelled one goes with its comment."""
    return [describe(mirror) for mirror in readable(viewer).filter(ON_NO_ASK, channel=channel).order_by("created_at")]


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
