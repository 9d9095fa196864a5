"""Posts messages, and queues notices for the agents that they are addressed to."""

from django.conf import settings

from compass.accounts import channels, direct_channels
from compass.accounts.models import Account, Channel
from compass.comms import addressing, notices
from compass.comms.blocks import AnswerBlock, AskBlock, AskState
from compass.comms.models import Cause, Message, Notice, NoticeKind, Topic
from compass.comms.schemas import DEFAULT_TOPIC, NewMessage, topic_key
from compass.core import events, tenancy
from compass.environment import FOR_EVER


def post_message(author: Account, channel: Channel, new: NewMessage) -> Message:
    return _post(Message(author=author, channel=channel, text=new.text), new.topic)


def post_ask(author: Account, channel: Channel, topic: str, ask: AskBlock) -> Message:
    return _post(Message(author=author, channel=channel, ask=ask.model_dump(mode="json")), topic)


def post_answer(author: Account, asked: Message, answer: AnswerBlock, asker: Account | None = None) -> Message:
    """Posts the answer in the ask's topic, and queues a notice for the asker, which by default is the ask's author.

    The caller has checked that `author` may answer, and holds the asker's lock.
    """
    reply = Message(author=author, channel=asked.channel, answer=answer.model_dump(mode="json"))
    _save(reply, asked.topic.name)
    set_ask_state(asked, AskState.ANSWERED)
    notices.queue_message(asker or asked.author, NoticeKind.ANSWER, reply)
    return reply


def set_ask_state(asked: Message, state: AskState) -> None:
    """Stores the state in the ask's message. The caller holds the asker's lock."""
    asked.ask = AskBlock.model_validate(asked.ask).model_dump(mode="json") | {"state": state.value}
    asked.save(update_fields=["ask"])
    announce_change(asked)


def announce_change(message: Message) -> None:
    """Publishes `message_changed`, after a change to the state of the message's ask or of its mirror."""
    _announce("message_changed", message)


def hold_off_pruning(lock: str) -> None:
    """Keeps what the lock names from being pruned under the caller's transaction. Pruning takes it unshared."""
    if settings.MESSAGE_DAYS < FOR_EVER:
        tenancy.lock(lock, shared=True)


def topic_lock(channel_id: int, key: str) -> str:
    """Pruning takes it only to delete the topic, so a post elsewhere never waits."""
    return f"topic {channel_id} {key}"


def _post(message: Message, topic: str) -> Message:
    channels.require_poster(message.author, message.channel)
    if message.channel.direct:
        direct_channels.require_in_sight(message.channel)
    _save(message, topic)
    _queue_notices(message)
    return message


def _save(message: Message, topic: str) -> None:
    name = topic or DEFAULT_TOPIC
    hold_off_pruning(topic_lock(message.channel_id, topic_key(name)))
    message.topic, _ = Topic.objects.get_or_create(
        channel=message.channel, key=topic_key(name), defaults={"name": name}
    )
    message.save()
    _announce("message_posted", message)


def _announce(type: str, message: Message) -> None:
    where = {"channel": message.channel.name, "topic": message.topic.name}
    events.publish(type, to=channels.readers_of_channel, subject=message.channel_id, id=message.pk, **where)


def _queue_notices(message: Message) -> None:
    agents = [agent for agent in addressing.addressed(message) if agent.retired_at is None]
    cause = Cause.of(message.author)
    notices.queue([Notice(agent=agent, kind=_kind(message, agent), message=message, cause=cause) for agent in agents])


def _kind(message: Message, reader: Account) -> NoticeKind:
    """A backlog is cut kind by kind, so chatter pushes out neither an ask nor the work that a lead assigns."""
    if message.ask and message.ask["to"]:
        return NoticeKind.ASK
    if message.author_id == reader.parent_id:
        return NoticeKind.FROM_LEAD
    return NoticeKind.MESSAGE if addressing.tells_every_agent(message.channel) else NoticeKind.MENTION
