from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from compass.accounts.openapi import errors
from compass.accounts.permissions import IsUser
from compass.accounts.viewsets import TenantViewSet
from compass.inbox import selectors, services
from compass.inbox.schemas import Inbox, InboxQuery, Item, ItemIds, NewReply, NewSnooze


class InboxViewSet(TenantViewSet):
    permission_classes = [IsUser]
    query_classes = {"list": InboxQuery}

    @extend_schema(responses=Inbox)
    def list(self, request: Request) -> Response:
        """Everything that waits on the calling user, by default the longest wait first and in one page."""
        return Response(selectors.page(self.caller, self.query))

    @extend_schema(request=NewReply, responses={201: Item, **errors(404, 422)})
    @action(detail=False, methods=["post"])
    def reply(self, request: Request) -> Response:
        """Posts the text to the home channel of the item's agent, under a quotation of the item."""
        new = NewReply.parse(request.data)
        return self.create_once(new, lambda: services.reply(self.caller, new))

    @extend_schema(request=NewSnooze, responses={200: Inbox, **errors(404)})
    @action(detail=False, methods=["post"])
    def snooze(self, request: Request) -> Response:
        """Takes items out of the caller's inbox until a time, or until their cause changes."""
        return Response(Inbox(results=services.snooze(self.caller, NewSnooze.parse(request.data))))

    @extend_schema(request=ItemIds, responses={200: Inbox, **errors(404, 422)})
    @action(detail=False, methods=["post"])
    def dismiss(self, request: Request) -> Response:
        """Takes items out of the caller's inbox until their cause changes."""
        return Response(Inbox(results=services.dismiss(self.caller, ItemIds.parse(request.data))))

    @extend_schema(request=ItemIds, responses={200: Inbox, **errors(404)})
    @action(detail=False, methods=["post"])
    def restore(self, request: Request) -> Response:
        """Brings resting items back."""
        return Response(Inbox(results=services.restore(self.caller, ItemIds.parse(request.data))))


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("inbox", InboxViewSet, basename="inbox")
urlpatterns = router.urls
