"""Finds the messages and the target that a request names."""

from dataclasses import dataclass

from compass.accounts import idempotency
from compass.accounts.channels import access_channel
from compass.accounts.models import Account
from compass.comms.models import Message, Topic
from compass.comms.selectors import access_message, access_topic, readable_messages
from compass.comms.services import hold_off_pruning
from compass.core.errors import InvalidArgument, NotFound
from compass.core.tenancy import lock
from compass.refs import Ref
from forge.selectors import read_ref, rows_by_ref
from mirroring.models import Mirror
from mirroring.schemas import MOST_MESSAGES, NewMirror

MESSAGES_LOCK = "messages to mirror"


@dataclass(frozen=True)
class Source:
    key: str
    channel_id: int
    message_ids: list[int]
    ask: Message | None = None
    topic: Topic | None = None


def lock_source(key: str) -> None:
    """Comes after the agent's lock and before the mirror's row."""
    lock(f"mirror {key}")


def ask_key(ask: Message) -> str:
    return f"ask {ask.pk}"


def find(actor: Account, new: NewMirror) -> Source:
    """Takes the source's lock before it lists messages, so that an answer given meanwhile is not left out."""
    hold_off_pruning(MESSAGES_LOCK)
    if new.ask_id is not None:
        if ask := readable_messages(actor).filter(pk=new.ask_id, ask__isnull=False).first():
            return of_ask(ask)
        raise NotFound(f"There is no ask {new.ask_id} that you can read.", "ask_id")
    if new.message_ids:
        return _of_messages(actor, sorted(set(new.message_ids)))
    return _of_topic(access_topic(access_channel(actor, new.channel, "channel"), new.topic, "topic"))


def of_ask(ask: Message) -> Source:
    lock_source(ask_key(ask))
    answer = Message.objects.filter(topic=ask.topic_id, pk__gt=ask.pk, answer__ask_id=ask.pk)
    return Source(ask_key(ask), ask.channel_id, [ask.pk, *answer.values_list("pk", flat=True)], ask=ask)


def of_mirror(actor: Account, mirror: Mirror) -> Source:
    """Returns what the mirror copies, as it is now: an ask with its answer, or a topic with its newest messages."""
    hold_off_pruning(MESSAGES_LOCK)
    if mirror.source_ask_id is not None:
        return of_ask(access_message(actor, mirror.source_ask_id))
    return _of_topic(mirror.topic) if mirror.topic else _of_messages(actor, mirror.message_ids)


def _of_topic(topic: Topic) -> Source:
    lock_source(key := f"topic {topic.pk}")
    newest = topic.messages.order_by("-pk").values_list("pk", flat=True)[:MOST_MESSAGES]
    return Source(key, topic.channel_id, sorted(newest), topic=topic)


def _of_messages(actor: Account, ids: list[int]) -> Source:
    channel_of = dict(readable_messages(actor).filter(pk__in=ids).values_list("pk", "channel"))
    if missing := [each for each in ids if each not in channel_of]:
        raise NotFound(f"There is no message {missing[0]} that you can read.", "message_ids")
    if len(set(channel_of.values())) > 1:
        raise InvalidArgument("message_ids should all be from one channel.", "message_ids")
    lock_source(key := f"messages {idempotency.fingerprint(ids)}")
    return Source(key, channel_of[ids[0]], ids)


def target(text: str) -> Ref:
    return present(str(read_ref(text)))


def present(stored: str) -> Ref:
    """What the issue is called now, as far as Compass has seen it renamed or moved."""
    row = rows_by_ref([stored]).get(stored)
    return Ref.from_stored(row.ref if row else stored)
