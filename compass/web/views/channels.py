"""The list of channels, a channel's conversation, and their actions."""

from bisect import bisect_right
from itertools import accumulate

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from compass.accounts import channels
from compass.accounts.sessions import signed_in
from compass.comms import addressing, selectors, services
from compass.comms.models import TOPIC_LENGTH
from compass.comms.schemas import ChannelQuery, ListQuery, MessageOut, MessageQuery, NewChannel, NewMessage
from compass.core import paging
from compass.web import posts
from compass.web.forms import filled_in, success, success_at
from compass.web.layout import Layout
from compass.web.mirror_status import MirrorStatus
from compass.web.request import SignedInRequest
from mirroring.selectors import on_a_page

TOPIC_TABS = 8
MOST_CHARACTERS = 200_000
"""Of the messages on one page."""


@require_safe
@never_cache
@signed_in
def channel_list(request: SignedInRequest) -> HttpResponse:
    listed = selectors.channel_page(
        request.user, ChannelQuery.parse(filled_in(request.GET, "cursor")), with_dormant=False
    )
    rows = sorted(listed.results, key=lambda channel: (channel.home, channel.direct))
    return render(
        request, "web/channels.html", {"layout": Layout.for_user(request.user), "channels": rows, "next": listed.next}
    )


@require_safe
@never_cache
@signed_in
def channel_detail(request: SignedInRequest, name: str) -> HttpResponse:
    channel = channels.access_channel(request.user, name)
    query = MessageQuery.parse(filled_in(request.GET, "topic", "cursor"))
    found = selectors.message_page(channel, query)
    found = selectors.first_of(found, _count_that_fit(found.results))
    current = selectors.describe_topic(channel, query.topic) if query.topic else None
    topic = current.name if current else query.topic  # In its stored spelling.
    tabs = selectors.topic_page(channel, ListQuery(limit=TOPIC_TABS))
    mirrors = on_a_page(request.user, channel, topic, [message.id for message in found.results])
    shown = posts.from_messages(request.user, found.results[::-1], mirrors)
    described = selectors.describe_channel(request.user, channel, with_dormant="dormant" in request.GET)
    context = {
        "layout": Layout.for_user(request.user),
        "channel": described,
        "dormant_left_out": not (described.home or described.direct or "dormant" in request.GET)
        and selectors.has_dormant_members(channel),
        "topics": [current, *tabs.results]
        if current and topic not in {tab.name for tab in tabs.results}
        else tabs.results,
        "more_topics": tabs.next is not None,
        "topic": topic,
        "direct_channels": selectors.direct_channels(request.user, channel.home_of_id) if channel.home_of_id else [],
        "topic_mirrors": [
            MirrorStatus.of_messages(mirror, current.message_count, current.last_message_id)
            for mirror in mirrors
            if current and mirror.topic == topic
        ],
        "posts": posts.with_kept_asks(request.user, shown, posts.kept_ask_ids(request), channel.name, topic),
        "older": found.next,
    }
    return render(request, "web/channel.html", context)


@require_safe
@never_cache
@signed_in
def topic_list(request: SignedInRequest, name: str) -> HttpResponse:
    channel, query = channels.access_channel(request.user, name), ListQuery.parse(filled_in(request.GET, "cursor"))
    found = selectors.topic_page(channel, query, request.GET.get("q", "")[:TOPIC_LENGTH])
    context = {"layout": Layout.for_user(request.user), "channel": channel, "topics": found.results, "next": found.next}
    return render(request, "web/topics.html", context)


@require_safe
@never_cache
@signed_in
def message_permalink(request: SignedInRequest, message_id: int) -> HttpResponse:
    """Redirects to the page of the message's topic that contains it."""
    message = selectors.access_message(request.user, message_id)
    onward = selectors.messages().filter(topic=message.topic, pk__gte=message.pk).order_by("pk")[:41]
    found = [selectors.describe_message(each) for each in onward]
    beyond = found[_count_that_fit(found[:40]) :]
    query = {"topic": message.topic.name, **({"cursor": paging.cursor_at(beyond[0].id)} if beyond else {})}
    return redirect(reverse("web:channel", args=[message.channel.name], query=query, fragment=f"message-{message.pk}"))


@require_POST
@signed_in
def create_channel(request: SignedInRequest) -> HttpResponse:
    members = request.POST.get("members", "").replace(",", " ").split()
    new = NewChannel.parse({**filled_in(request.POST, "name", "open"), "members": members})
    channel = channels.create_channel(request.user, new.name, open=new.open, members=new.members)
    return success_at(reverse("web:channel", args=[channel.name]))


@require_POST
@signed_in
def change_members(request: SignedInRequest, name: str) -> HttpResponse:
    channel = channels.access_channel(request.user, name)
    if leaving := request.POST.get("remove"):
        channels.remove_member(request.user, channel, leaving)
    else:
        for handle in request.POST.get("members", "").replace(",", " ").split():
            channels.add_member(request.user, channel, handle)
    return success()


@require_POST
@signed_in
def post_message(request: SignedInRequest, name: str) -> HttpResponse:
    new = NewMessage.parse(filled_in(request.POST, "topic", "text"))
    message = services.post_message(request.user, channels.access_channel(request.user, name), new)
    if warnings := addressing.warnings(message):
        return success(format_html('<span class="tone warn">Sent. {}</span>', " ".join(warnings)))
    if "elsewhere" in request.POST:  # Sent from an agent's page, which does not show messages.
        permalink = reverse("web:message", args=[message.pk])
        return success(format_html('Sent. <a href="{}">Open the conversation</a>', permalink))
    return success()


def _count_that_fit(messages: list[MessageOut]) -> int:
    """The first counts however long it is."""
    return max(1, bisect_right(list(accumulate(len(each.model_dump_json()) for each in messages)), MOST_CHARACTERS))
