"""Channels, topics and messages, as a viewer reads them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import (
    BooleanField,
    Case,
    F,
    Func,
    IntegerField,
    OuterRef,
    Q,
    QuerySet,
    RowRange,
    Subquery,
    Sum,
    TextField,
    Value,
    When,
    Window,
)
from django.db.models.functions import Cast, Coalesce, Concat
from django.db.models.lookups import Regex

from compass.accounts import channels
from compass.accounts.models import DORMANT, IN_USE, NAMED, RETIRED, Account, Channel, Membership, Teammate
from compass.accounts.selectors import ANY_VIEWER
from compass.comms.models import Message, Topic
from compass.comms.schemas import (
    LAST_ID,
    ChannelOut,
    ChannelPage,
    ListQuery,
    MessageOut,
    MessagePage,
    MessageQuery,
    RowId,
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
    values = {"viewer": viewer.pk, "after": paging.read_cursor(query.cursor, str) if query.cursor else ""}
    few = channels.few_readable_ids(viewer) if with_dormant else {pk for (pk,) in _in_use()}
    listing = _listed if few is None else _listed_of_few
    found = listing.first(query.size + 1, **values, channels=list(few or ()))
    page, cursor = paging.split(found, query.size, lambda row: row[0])
    return ChannelPage(results=_described(viewer, [pk for _, pk in page], with_dormant=with_dormant), next=cursor)


def _by_name(rows: QuerySet[Channel]) -> QuerySet[Channel, Any]:
    gone = Membership.objects.filter(channel=OuterRef("pk")).exclude(
        account__retired_at=None, account__dormant_since=None
    )
    return (
        rows.filter(Q(direct=False) | ~prepared.finds(gone), name__gt=prepared.Parameter("after"))
        .exclude(prepared.finds(Account.objects.filter(RETIRED, pk=OuterRef("home_of"))))
        .order_by("name")
        .values_list("name", "pk")
    )


_listed = prepared.Query(lambda: _by_name(channels.readable(ANY_VIEWER)))
_listed_of_few = prepared.Query(
    lambda: _by_name(channels.readable(ANY_VIEWER).filter(pk__in=prepared.IdList("channels")))
)


@prepared.Query
def _in_use() -> QuerySet[Any, Any]:
    """The channels that a person made, and those of the agents in use."""
    agents = Account.objects.filter(IN_USE, owner__isnull=False)
    seats = Membership.objects.filter(account__in=agents).values_list("channel")
    return seats.union(Channel.objects.filter(NAMED).values_list("pk"), all=True)


def describe_channel(viewer: Account, channel: Channel, *, with_dormant: bool = True) -> ChannelOut:
    """Unless `with_dormant`, the members of a channel that a person made are only those in use."""
    return _described(viewer, [channel.pk], with_dormant=with_dormant)[0]


def has_dormant_members(channel: Channel) -> bool:
    return channel.memberships.filter(account__in=Account.objects.filter(DORMANT)).exists()


def direct_channels(viewer: Account, agent_id: int) -> list[ChannelOut]:
    """Returns the channels in which the agent writes with one other agent, as far as the viewer can read them."""
    return _described(viewer, [pk for (pk,) in _direct(viewer=viewer.pk, agent=agent_id)])


@prepared.Query
def _direct() -> QuerySet[Membership, Any]:
    direct = channels.among(channels.readable(ANY_VIEWER).filter(direct=True), "channel")
    return Membership.objects.filter(direct, account=prepared.Parameter("agent")).values_list("channel")


def _described(viewer: Account, ids: list[int], *, with_dormant: bool = True) -> list[ChannelOut]:
    """In order of name."""
    rows = _details(viewer=viewer.pk, channels=ids, with_dormant=with_dormant) if ids else []
    found = {pk: ChannelOut(**dict(zip(_COLUMNS, row, strict=True))) for pk, *row in rows}
    if named := [pk for pk, each in found.items() if not (with_dormant or each.home or each.direct)]:
        # Not prepared: given the ids, PostgreSQL can tell whether there are fewer members or fewer accounts in use.
        seats = Membership.objects.filter(channel__in=named, account__in=Account.objects.filter(IN_USE))
        for pk, handle in seats.order_by("account__handle").values_list("channel", "account__handle"):
            found[pk].members.append(handle)
    return list(found.values())


_COLUMNS = {name: name for name in ChannelOut.model_fields} | {"creator": "creator__handle"}


@prepared.Query
def _details() -> QuerySet[Channel, Any]:
    members = Membership.objects.filter(channel=OuterRef("pk"), account__retired_at=None).order_by("account__handle")
    listed_here = ~NAMED | Q(prepared.Parameter("with_dormant", BooleanField()))
    teammates = Teammate.objects.filter(owner=OuterRef("home_of__owner"), user__retired_at=None)
    rows = Channel.objects.filter(pk__in=prepared.IdList("channels")).annotate(
        home=Q(home_of__isnull=False),
        members=Case(When(listed_here, then=ArraySubquery(members.values("account__handle"))), default=[]),
        can_post=channels.among(channels.postable(ANY_VIEWER), "pk"),
        teammates=ArraySubquery(teammates.order_by("user__handle").values("user__handle")),
    )
    return rows.order_by("name").values_list("pk", *_COLUMNS.values())


def topic_page(channel: Channel, query: ListQuery, containing: str = "") -> TopicPage:
    """Returns a page of topics, most recently used first. The caller has checked that the viewer reads the channel."""
    before = paging.read_cursor(query.cursor, RowId) if query.cursor else LAST_ID
    every = _all_of(topic_key(containing).split())
    rows = _topics.first(query.size + 1, channel=channel.pk, before=before, every=every)
    page, cursor = paging.split(list(map(_topic, rows)), query.size, lambda topic: topic.last_message_id)
    return TopicPage(results=page, next=cursor)


@prepared.Query
def _topics() -> QuerySet[Topic, Any]:
    topics = _counted().filter(
        key__regex=prepared.Parameter("every", TextField()), last_message_id__lt=prepared.Parameter("before")
    )
    return topics.order_by("-last_message_id")


def describe_topic(channel: Channel, name: str) -> TopicOut | None:
    return next(map(_topic, _one_topic(channel=channel.pk, key=topic_key(name))), None)


_one_topic = prepared.Query(lambda: _counted().filter(key=prepared.Parameter("key")))


def _counted() -> QuerySet[Any, Any]:
    """With subqueries, so that PostgreSQL counts the messages of only the topics that it returns."""
    own = Message.objects.filter(topic=OuterRef("pk"))
    latest, uncounted = own.order_by("-pk")[:1], own.filter(pk__gt=OuterRef("counted_until"))
    topics = Topic.objects.filter(channel=prepared.Parameter("channel")).annotate(
        message_count=F("counted") + Subquery(uncounted.values_list(Func("topic", function="count")), IntegerField()),
        last_message_id=Subquery(latest.values("pk")),
        last_posted_at=Subquery(latest.values("posted_at")),
    )
    return topics.values_list(*TopicOut.model_fields)


def _topic(row: Sequence[Any]) -> TopicOut:
    return TopicOut(**dict(zip(TopicOut.model_fields, row, strict=True)))


def matching_topics(viewer: Account, text: str, limit: int) -> list[tuple[str, str]]:
    """Returns the channel and name of the topics that have every word, in their name or their channel's.

    A word must be in the topic's name for it to count, or a channel's name would list all that is in it.
    """
    if not (words := topic_key(text).split()):
        return []
    one = "|".join(map(re.escape, words))
    every = _all_of(word.lstrip("#@") or word for word in words)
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


def _all_of(words: Iterable[str]) -> str:
    """Returns a regular expression for any text that has each of these words."""
    return "^" + "".join(f"(?=.*{re.escape(word)})" for word in words)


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
    before = paging.read_cursor(query.cursor, RowId) if query.cursor else LAST_ID
    values = {"channel": channel.pk, "key": topic_key(query.topic), "before": before, "room": paging.MOST_BYTES}
    rows = (_in_topic if query.topic else _in_channel).first(query.size + 1, **values)
    found = [dict(zip(_MESSAGE_COLUMNS, row, strict=True)) for row in rows]
    fitting = sum(each["text"] is not None for each in found)
    page, cursor = paging.split(found, min(query.size, fitting), lambda each: each["id"])
    return MessagePage(results=[MessageOut(channel=channel.name, **each) for each in page], next=cursor)


def size_in_bytes() -> Func:
    """Of a message's text, ask or answer."""
    content = Coalesce(Cast(Coalesce("ask", "answer"), TextField()), "text")
    return Func(content, function="octet_length", output_field=IntegerField())


_MESSAGE_COLUMNS: dict[str, Any] = {
    **{name: name for name in ("id", "posted_at")},
    **{
        name: Case(When(bytes_before__lt=prepared.Parameter("room"), then=F(name)))
        for name in ("text", "ask", "answer")
    },
    "topic": "topic__name",
    "author": "author__handle",
    "by_agent": Q(author__owner__isnull=False),
}


def _newest_first(**where: object) -> QuerySet[Message, Any]:
    """A message past the page's bytes comes without its content."""
    newer = Window(Sum(size_in_bytes()), order_by="-pk", frame=RowRange(end=-1))
    found = Message.objects.filter(**where, pk__lt=prepared.Parameter("before")).alias(bytes_before=Coalesce(newer, 0))
    return found.order_by("-pk").values_list(*_MESSAGE_COLUMNS.values())


@prepared.Query
def _in_channel() -> QuerySet[Message, Any]:
    return _newest_first(channel=prepared.Parameter("channel"))


@prepared.Query
def _in_topic() -> QuerySet[Message, Any]:
    topic = Topic.objects.filter(channel=prepared.Parameter("channel"), key=prepared.Parameter("key"))
    return _newest_first(topic=Subquery(topic.values("pk")))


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
