from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from compass.accounts import channels
from compass.accounts.channels import access_channel
from compass.accounts.direct_channels import destination
from compass.accounts.models import Account, Channel
from compass.accounts.openapi import errors
from compass.accounts.viewsets import TenantViewSet
from compass.comms import addressing, selectors, services
from compass.comms.schemas import (
    ChannelOut,
    ChannelPage,
    ChannelQuery,
    ListQuery,
    MessagePage,
    MessageQuery,
    NewChannel,
    NewMember,
    NewMessage,
    PostedMessage,
    ToolMessage,
    TopicPage,
)


class ChannelViewSet(TenantViewSet):
    lookup_field = "name"
    query_classes = {"list": ChannelQuery, "topics": ListQuery}

    @extend_schema(responses=ChannelPage)
    def list(self, request: Request) -> Response:
        """The channels that the caller can read, by name."""
        return Response(selectors.channel_page(self.caller, self.query))

    @extend_schema(request=NewChannel, responses={201: ChannelOut, **errors(404, 422)})
    def create(self, request: Request) -> Response:
        """Creates a channel of the calling user."""
        new = NewChannel.parse(request.data)

        def create() -> ChannelOut:
            channel = channels.create_channel(self.caller, new.name, open=new.open, members=new.members)
            return selectors.describe_channel(self.caller, channel)

        return self.create_once(new, create)

    @extend_schema(responses=TopicPage)
    @action(detail=True)
    def topics(self, request: Request, name: str) -> Response:
        """The most recently used first."""
        return Response(selectors.topic_page(access_channel(self.caller, name), self.query))


class MemberViewSet(TenantViewSet):
    lookup_field = "handle"

    @extend_schema(request=NewMember, responses={201: ChannelOut, **errors(422)})
    def create(self, request: Request, name: str) -> Response:
        """The creator adds a user, or an owner their agent."""
        new = NewMember.parse(request.data)

        def add() -> ChannelOut:
            channel = access_channel(self.caller, name)
            channels.add_member(self.caller, channel, new.handle)
            return selectors.describe_channel(self.caller, channel)

        return self.create_once(new, add)

    @extend_schema(responses={204: None, **errors(422)})
    def destroy(self, request: Request, name: str, handle: str) -> Response:
        """The creator removes a member, or an owner their agent."""
        channels.remove_member(self.caller, access_channel(self.caller, name), handle)
        return Response(status=204)


class MessageViewSet(TenantViewSet):
    query_classes = {"list": MessageQuery}

    @extend_schema(responses=MessagePage)
    def list(self, request: Request, name: str) -> Response:
        """Newest first."""
        return Response(selectors.message_page(access_channel(self.caller, name), self.query))

    @extend_schema(request=NewMessage, responses={201: PostedMessage, **errors(422)})
    def create(self, request: Request, name: str) -> Response:
        """Posts text. A topic is made by posting to it."""
        new = NewMessage.parse(request.data)
        return self.create_once(new, lambda: _post(self.caller, access_channel(self.caller, name), new))


class AddressedMessageViewSet(TenantViewSet):
    @extend_schema(request=ToolMessage, responses={201: PostedMessage, **errors(404, 422)})
    def create(self, request: Request) -> Response:
        """Posts text to an agent, or in a channel."""
        new = ToolMessage.parse(request.data)
        return self.create_once(
            new, lambda: _post(self.caller, destination(self.caller, channel=new.channel, to=new.to), new)
        )


def _post(author: Account, channel: Channel, new: NewMessage) -> PostedMessage:
    message = services.post_message(author, channel, new)
    return PostedMessage(**dict(selectors.describe_message(message)), warnings=addressing.warnings(message))


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("channels", ChannelViewSet, basename="channel")
router.register("channels/<str:name>/members", MemberViewSet, basename="member")
router.register("channels/<str:name>/messages", MessageViewSet, basename="message")
router.register("messages", AddressedMessageViewSet, basename="addressed-message")
urlpatterns = router.urls
