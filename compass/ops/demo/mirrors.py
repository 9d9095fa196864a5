"""Mirrors as a worker would have left them. None is due, since the demo's GitHub takes no comments."""

from django.utils import timezone

from asks.models import Ask
from compass.accounts.models import Account
from compass.comms.models import Message
from compass.refs import Ref
from forge.models import Service, Subscription
from mirroring import sources
from mirroring.models import Mirror, MirrorSetting, Mode, State


def set_up(owner: Account, answered: Ask) -> None:
    """The ask's comment could not be given its answer, and its topic has grown since it was mirrored."""
    ask, now = answered.message, timezone.now()
    subscription = Subscription.objects.get(repo=Ref.from_stored(answered.ref).repo)
    MirrorSetting.objects.create(subscription=subscription, mode=Mode.MANUAL)
    thread = list(Message.objects.filter(topic=ask.topic).order_by("pk").values_list("pk", flat=True))
    shared = {"channel": ask.channel, "subscription": subscription, "service": Service.GITHUB, "first_sent_at": now}
    shared |= {"actor": owner, "needs": Mode.MANUAL, "comment_id": "1", "url": "https://github.example/comments/1"}
    Mirror.objects.create(
        **shared,
        source=sources.ask_key(ask),
        ask=ask,
        agent=ask.author,
        ref=answered.ref,
        message_ids=thread[-2:],
        posted_message_ids=[ask.pk],
        state=State.FAILED,
        error="GitHub answered HTTP 502.",
        stuck_since=now,
    )
    Mirror.objects.create(
        **shared,
        source=f"topic {ask.topic_id}",
        topic=ask.topic,
        ref=f"{subscription.repo}#403",
        message_ids=thread[:-1],
        posted_message_ids=thread[:-1],
        state=State.DONE,
    )
