from django.urls import path

from compass.accounts import channels
from compass.accounts.channels import access_channel
from compass.accounts.models import Account
from compass.accounts.viewsets import Door, endpoint
from compass.comms import selectors, services
from compass.comms.schemas import (
    ChannelOut,
    ChannelPage,
    ChannelQuery,
    ListQuery,
    MessageOut,
    MessagePage,
    MessageQuery,
    NewChannel,
    NewMember,
    NewMessage,
    TopicPage,
)


class ChannelViewSet(Door):
    @endpoint()
    def list(self, caller: Account, query: ChannelQuery) -> ChannelPage:
        """The channels that the caller can read, by name."""
        return selectors.channel_page(caller, query)

    @endpoint(creates=True)
    def create(self, caller: Account, body: NewChannel) -> ChannelOut:
        """Creates a channel of the calling user."""
        channel = channels.create_channel(caller, body.name, open=body.open, members=body.members)
        return selectors.describe_channel(caller, channel)

    @endpoint(creates=True)
    def add_member(self, caller: Account, name: str, body: NewMember) -> ChannelOut:
        """The creator adds a user, or an owner their agent."""
        channel = access_channel(caller, name)
        channels.add_member(caller, channel, body.handle)
        return selectors.describe_channel(caller, channel)

    @endpoint()
    def remove_member(self, caller: Account, name: str, handle: str) -> None:
        """The creator removes a member, or an owner their agent."""
        channels.remove_member(caller, access_channel(caller, name), handle)

    @endpoint()
    def topics(self, caller: Account, name: str, query: ListQuery) -> TopicPage:
        """The most recently used first."""
        return selectors.topic_page(access_channel(caller, name), query)


class MessageViewSet(Door):
    @endpoint()
    def list(self, caller: Account, name: str, query: MessageQuery) -> MessagePage:
        """Newest first."""
        return selectors.message_page(access_channel(caller, name), query)

    @endpoint(creates=True)
    def create(self, caller: Account, name: str, body: NewMessage) -> MessageOut:
        """Posts text. A topic is made by posting to it."""
        return selectors.describe_message(services.post_message(caller, access_channel(caller, name), body))


urlpatterns = [
    path("channels", ChannelViewSet.as_view({"get": "list", "post": "create"})),
    path("channels/<str:name>/members", ChannelViewSet.as_view({"post": "add_member"})),
    path("channels/<str:name>/members/<str:handle>", ChannelViewSet.as_view({"delete": "remove_member"})),
    path("channels/<str:name>/topics", ChannelViewSet.as_view({"get": "topics"})),
    path("channels/<str:name>/messages", MessageViewSet.as_view({"get": "list", "post": "create"})),
]
