from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.http import urlencode

from compass.accounts import channels
from compass.accounts.models import Account
from compass.comms import selectors, services
from compass.comms.schemas import ChannelQuery, ListQuery, MessageQuery, NewChannel, NewMessage
from compass.core import paging
from compass.web import messages, pages
from compass.web.frame import Frame
from mirroring.selectors import of_threads


@pages.page
def index(request: HttpRequest, user: Account) -> HttpResponse:
    listed = selectors.channel_page(user, ChannelQuery.parse(pages.fields(request, "cursor")))
    rows = sorted(listed.results, key=lambda channel: channel.home)
    return pages.show(request, "channels", {"frame": Frame.of(user), "channels": rows, "next": listed.next})


@pages.page
def page(request: HttpRequest, user: Account, name: str) -> HttpResponse:
    channel = channels.access_channel(user, name)
    query = MessageQuery.parse(pages.fields(request, "topic", "cursor"))
    found = selectors.message_page(channel, query)
    topic = found.results[0].topic if query.topic and found.results else query.topic  # As it was first written.
    frame = Frame.of(user)
    context = {
        "frame": frame,
        "channel": selectors.describe_channel(user, channel),
        "topics": selectors.topic_page(channel, ListQuery(limit=30)).results,
        "topic": topic,
        "topic_mirrors": [mirror for mirror in of_threads(user, channel) if mirror.topic == topic],
        "posts": messages.drawn(user, frame, found.results[::-1]),
        "older": found.next,
    }
    return pages.show(request, "channel", context)


@pages.page
def at_message(request: HttpRequest, user: Account, message_id: int) -> HttpResponse:
    """Opens the message in its topic, on a page that holds it."""
    message = selectors.access_message(user, message_id)
    later = list(message.topic.messages.filter(pk__gt=message.pk).order_by("pk").values_list("pk", flat=True)[:40])
    query = {"topic": message.topic.name, **({"cursor": paging.cursor_at(later[-1])} if len(later) == 40 else {})}
    return redirect(f"/channels/{message.channel.name}?{urlencode(query)}#message-{message.pk}")


@pages.action
def create(request: HttpRequest, user: Account) -> HttpResponse:
    members = request.POST.get("members", "").replace(",", " ").split()
    new = NewChannel.parse({**pages.fields(request, "name", "open"), "members": members})
    return redirect(f"/channels/{channels.create_channel(user, new.name, open=new.open, members=new.members).name}")


@pages.action
def change_members(request: HttpRequest, user: Account, name: str) -> None:
    channel = channels.access_channel(user, name)
    if leaving := request.POST.get("remove"):
        channels.remove_member(user, channel, leaving)
    else:
        for handle in request.POST.get("members", "").replace(",", " ").split():
            channels.add_member(user, channel, handle)


@pages.action
def post(request: HttpRequest, user: Account, name: str) -> str | None:
    new = NewMessage.parse(pages.fields(request, "topic", "text"))
    message = services.post_message(user, channels.access_channel(user, name), new)
    if "elsewhere" in request.POST:
        return format_html('Sent. <a href="/messages/{}">Open the conversation</a>', message.pk)
    return None
