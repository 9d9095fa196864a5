"""Channels, topics and messages, as a viewer reads them."""

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from compass.accounts import channels
from compass.accounts.models import Account, Channel, Membership
from compass.comms.models import Message, Topic
from compass.comms.schemas import (
    ChannelOut,
    ChannelPage,
    ListQuery,
    MessageOut,
    MessagePage,
    MessageQuery,
    TopicOut,
    TopicPage,
    topic_key,
)
from compass.core import paging
from compass.core.errors import NotFound
from compass.core.fence import quoted


def channel_page(viewer: Account, query: ListQuery) -> ChannelPage:
    """Returns a page of the channels that the viewer can read, by name.

    It leaves out a retired agent's home channel, and the direct channels of one that is retired or dormant.
    """
    gone = Membership.objects.filter(channel=OuterRef("pk")).exclude(
        account__retired_at=None, account__dormant_since=None
    )
    rows = (
        channels.readable(viewer).filter(home_of__retired_at=None).exclude(Exists(gone), direct=True).order_by("name")
    )
    if query.cursor:
        rows = rows.filter(name__gt=paging.read_cursor(query.cursor, str))
    page, cursor = paging.split(_described(viewer, rows[: query.size + 1]), query.size, lambda row: row.name)
    return ChannelPage(results=page, next=cursor)


def describe_channel(viewer: Account, channel: Channel) -> ChannelOut:
    return _described(viewer, Channel.objects.filter(pk=channel.pk))[0]


def _described(viewer: Account, rows: QuerySet[Channel]) -> list[ChannelOut]:
    members = Membership.objects.filter(channel=OuterRef("pk"), account__retired_at=None).order_by("account__handle")
    detailed = rows.select_related("creator").annotate(
        members=ArraySubquery(members.values("account__handle")),
        can_post=Exists(channels.postable(viewer).filter(pk=OuterRef("pk"))),
    )
    return [
        ChannelOut(
            name=row.name,
            open=row.open,
            home=row.home_of_id is not None,
            creator=row.creator.handle,
            members=row.members,
            can_post=row.can_post,
            direct=row.direct,
        )
        for row in detailed
    ]


def topic_page(channel: Channel, query: ListQuery) -> TopicPage:
    """Returns a page of topics, most recently used first. The caller has checked that the viewer reads the channel."""
    rows = channel.topics.values("name").annotate(
        message_count=Count("messages"), last_message_id=Max("messages"), last_posted_at=Max("messages__posted_at")
    )
    if query.cursor:
        rows = rows.filter(last_message_id__lt=paging.read_cursor(query.cursor, int))
    found = [TopicOut.model_validate(row) for row in rows.order_by("-last_message_id")[: query.size + 1]]
    page, cursor = paging.split(found, query.size, lambda topic: topic.last_message_id)
    return TopicPage(results=page, next=cursor)


def access_topic(channel: Channel, name: str, field: str | None = None) -> Topic:
    if topic := channel.topics.filter(key=topic_key(name)).first():
        return topic
    raise NotFound(f"{channel} has no topic {quoted(name)}.", field)


def messages() -> QuerySet[Message]:
    """Returns all messages, with no check of a viewer, joined to what `describe_message` needs."""
    return Message.objects.select_related("channel", "topic", "author")


def readable_messages(viewer: Account) -> QuerySet[Message]:
    return messages().filter(channel__in=channels.readable(viewer))


def access_message(viewer: Account, message_id: int, field: str | None = None) -> Message:
    if message := readable_messages(viewer).filter(pk=message_id).first():
        return message
    raise NotFound(f"There is no message {message_id} that you can read.", field)


def message_page(channel: Channel, query: MessageQuery) -> MessagePage:
    """Returns a page of messages, newest first. The caller has checked that the viewer reads the channel."""
    rows = messages().filter(channel=channel).order_by("-pk")
    if query.topic:
        rows = rows.filter(topic__key=topic_key(query.topic))
    if query.cursor:
        rows = rows.filter(pk__lt=paging.read_cursor(query.cursor, int))
    page, cursor = paging.split(list(rows[: query.size + 1]), query.size, lambda message: message.pk)
    return MessagePage(results=[describe_message(message) for message in page], next=cursor)


def describe_message(message: Message) -> MessageOut:
    return MessageOut(
        id=message.pk,
        channel=message.channel.name,
        topic=message.topic.name,
        author=message.author.handle,
        by_agent=message.author.is_agent,
        posted_at=message.posted_at,
        text=message.text,
        ask=message.ask,
        answer=message.answer,
    )
