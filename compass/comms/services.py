"""Posts messages, and queues notices for the agents that they are addressed to."""

import re

from compass.accounts import channels
from compass.accounts.models import Account, Channel
from compass.comms import notices
from compass.comms.blocks import AnswerBlock, AskBlock, AskState
from compass.comms.models import Message, NoticeKind, Topic
from compass.comms.schemas import DEFAULT_TOPIC, NewMessage, topic_key
from compass.core import events

_MENTION = re.compile(r"(?<![\w@/])@([a-z0-9][a-z0-9-]*+)(?![\w/])", re.ASCII)


def post_message(author: Account, channel: Channel, new: NewMessage) -> Message:
    message = _post(Message(author=author, channel=channel, text=new.text), new.topic)
    _queue_notices(message, new.text)
    return message


def post_ask(author: Account, channel: Channel, topic: str, ask: AskBlock) -> Message:
    message = _post(Message(author=author, channel=channel, ask=ask.model_dump(mode="json")), topic)
    _queue_notices(message, "\n".join(question.text for question in ask.questions))
    return message


def post_answer(author: Account, asked: Message, answer: AnswerBlock) -> Message:
    """Posts the answer in the ask's topic, and queues a notice for the asker. The caller holds the asker's lock."""
    reply = Message(author=author, channel=asked.channel, answer=answer.model_dump(mode="json"))
    _post(reply, asked.topic.name)
    set_ask_state(asked, AskState.ANSWERED)
    notices.queue_message(asked.author, NoticeKind.ANSWER, reply)
    return reply


def set_ask_state(asked: Message, state: AskState) -> None:
    """Stores the state in the ask's message. The caller holds the asker's lock."""
    asked.ask = AskBlock.model_validate(asked.ask).model_dump(mode="json") | {"state": state.value}
    asked.save(update_fields=["ask"])
    announce_change(asked)


def announce_change(message: Message) -> None:
    """Publishes `message_changed`, after a change to the state of the message's ask or of its mirror."""
    _announce("message_changed", message)


def _post(message: Message, topic: str) -> Message:
    channels.require_poster(message.author, message.channel)
    name = topic or DEFAULT_TOPIC
    message.topic, _ = Topic.objects.get_or_create(
        channel=message.channel, key=topic_key(name), defaults={"name": name}
    )
    message.save()
    _announce("message_posted", message)
    return message


def _announce(type: str, message: Message) -> None:
    where = {"channel": message.channel.name, "topic": message.topic.name}
    events.publish(type, to=channels.readers_of_channel, subject=message.channel_id, id=message.pk, **where)


def _queue_notices(message: Message, text: str) -> None:
    """In a home channel its agent gets a notice of every message. Elsewhere only members who are @mentioned do."""
    channel = message.channel
    agents = Account.objects.filter(memberships__channel=channel, owner__isnull=False, retired_at=None)
    if channel.home_of_id is None:
        agents = agents.filter(handle__in={*_MENTION.findall(text.lower())})
    for agent in agents.exclude(pk=message.author_id):
        notices.queue_message(agent, NoticeKind.MESSAGE if channel.home_of_id else NoticeKind.MENTION, message)
