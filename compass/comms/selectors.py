"""Channels, topics and messages, as a viewer reads them."""

import re
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Subquery, TextField, Value, When
from django.db.models.functions import Concat
from django.db.models.lookups import Regex

from compass.accounts import channels
from compass.accounts.models import IN_USE, Account, Channel, Membership, Teammate
from compass.accounts.selectors import ANY_VIEWER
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
from compass.core import paging, prepared
from compass.core.errors import NotFound
from compass.core.fence import quoted

MOST_MATCHING_TOPICS = 200


def channel_page(viewer: Account, query: ListQuery, *, with_dormant: bool = True) -> ChannelPage:
    """Returns a page of the channels that the viewer can read, by name.

    It leaves out a retired agent's home channel, and the direct channels of one that is retired or dormant. Unless
    `with_dormant`, it leaves out a dormant agent's home channel too.
    """
    gone = Membership.objects.filter(channel=OuterRef("pk")).exclude(
        account__retired_at=None, account__dormant_since=None
    )
    rows = channels.readable(viewer).exclude(Exists(gone), direct=True).order_by("name")
    if with_dormant:
        rows = rows.filter(home_of__retired_at=None)
    else:
        in_use = list(Account.objects.filter(IN_USE).values_list("pk", flat=True))
        rows = rows.filter(Q(home_of=None) | Q(home_of__in=in_use))
    if query.cursor:
        rows = rows.filter(name__gt=paging.read_cursor(query.cursor, str))
    page, cursor = paging.split(_described(viewer, rows[: query.size + 1]), query.size, lambda row: row.name)
    return ChannelPage(results=page, next=cursor)


def describe_channel(viewer: Account, channel: Channel) -> ChannelOut:
    return _described(viewer, Channel.objects.filter(pk=channel.pk))[0]


def direct_channels(viewer: Account, agent_id: int) -> list[ChannelOut]:
    """Returns the channels in which the agent writes with one other agent, as far as the viewer can read them."""
    theirs = Membership.objects.filter(account=agent_id).values("channel")
    return _described(viewer, channels.readable(viewer).filter(direct=True, pk__in=theirs).order_by("name"))


def _described(viewer: Account, rows: QuerySet[Channel]) -> list[ChannelOut]:
    members = Membership.objects.filter(channel=OuterRef("pk"), account__retired_at=None).order_by("account__handle")
    teammates = Teammate.objects.filter(owner=OuterRef("home_of__owner"), user__retired_at=None).order_by(
        "user__handle"
    )
    detailed = rows.select_related("creator").annotate(
        teammates=ArraySubquery(teammates.values("user__handle")),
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
            teammates=row.teammates,
        )
        for row in detailed
    ]


def topic_page(channel: Channel, query: ListQuery, containing: str = "") -> TopicPage:
    """Returns a page of topics, most recently used first. The caller has checked that the viewer reads the channel."""
    rows = _counted(channel.topics.filter(_has_words(containing)))
    if query.cursor:
        rows = rows.filter(last_message_id__lt=paging.read_cursor(query.cursor, int))
    found = [TopicOut.model_validate(row) for row in rows.order_by("-last_message_id")[: query.size + 1]]
    page, cursor = paging.split(found, query.size, lambda topic: topic.last_message_id)
    return TopicPage(results=page, next=cursor)


def describe_topic(channel: Channel, name: str) -> TopicOut | None:
    rows = _counted(channel.topics.filter(key=topic_key(name)))
    return next((TopicOut.model_validate(row) for row in rows), None)


def matching_topics(viewer: Account, text: str, limit: int) -> list[tuple[str, str]]:
    """Returns the channel and name of the topics that have every word, in their name or their channel's.

    A word must be in the topic's name for it to count, or a channel's name would list all that is in it.
    """
    if not (words := topic_key(text).split()):
        return []
    one = "|".join(map(re.escape, words))
    every = "^" + "".join(f"(?=.*{re.escape(word.lstrip('#@') or word)})" for word in words)
    return _matching_topics(viewer=viewer.pk, one=one, every=every, whole=" ".join(words))[:limit]


@prepared.Query
def _matching_topics() -> QuerySet[Topic, Any]:
    """Prepared, because the search box runs it at every pause in typing."""
    one, every, whole = (prepared.Parameter(name, TextField()) for name in ("one", "every", "whole"))
    both_names = Concat("key", Value(" "), "channel__name", output_field=TextField())
    topics = Topic.objects.filter(Regex(both_names, every), key__regex=one, channel__in=channels.readable(ANY_VIEWER))
    last_used = Subquery(Message.objects.filter(topic=OuterRef("pk")).order_by("-pk").values("pk")[:1])
    ranked = topics.order_by(Case(When(key=whole, then=0), default=1), last_used.desc())
    return ranked.values_list("channel__name", "name")[:MOST_MATCHING_TOPICS]


def _has_words(text: str) -> Q:
    return Q(*(Q(key__contains=word) for word in topic_key(text).split()))


def _counted(topics: QuerySet[Topic]) -> QuerySet[Any, Any]:
    """With subqueries, so that PostgreSQL counts the messages of only the topics that it returns."""
    own = Message.objects.filter(topic=OuterRef("pk"))
    latest = own.order_by("-pk")[:1]
    return topics.values("name").annotate(
        message_count=Subquery(own.values("topic").annotate(count=Count("*")).values("count")),
        last_message_id=Subquery(latest.values("pk")),
        last_posted_at=Subquery(latest.values("posted_at")),
    )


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


def first_of(page: MessagePage, count: int) -> MessagePage:
    """Shortens a page, with a cursor that leads to what is cut."""
    results, cursor = paging.split(page.results, count, lambda message: message.id)
    return MessagePage(results=results, next=cursor or page.next)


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
