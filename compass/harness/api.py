from functools import partial

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from compass.accounts.permissions import IsAgent
from compass.accounts.viewsets import TenantViewSet
from compass.comms import notices
from compass.core.errors import NotFound
from compass.core.responses import DeferredResponse
from compass.harness import selectors, services, waiting
from compass.harness.schemas import Confirmation, Conversations, Harness, HookAnswer, HookReport, Wait, Waited


class HookViewSet(TenantViewSet):
    permission_classes = [IsAgent]
    records_presence = False  # The event says more about presence than the call does.

    @extend_schema(request=HookReport, responses=HookAnswer)
    @action(detail=False, methods=["post"], url_path="<str:harness>")
    def report(self, request: Request, harness: str) -> Response:
        """Takes one hook event of the calling agent, from the harness that the path names."""
        report = HookReport.parse(request.data)
        try:
            known = Harness(harness)
        except ValueError:
            raise NotFound(f"The harnesses are {', '.join(Harness)}.") from None
        return Response(services.handle(self.caller, known, report))


class ConversationViewSet(TenantViewSet):
    permission_classes = [IsAgent]
    records_presence = False

    @extend_schema(operation_id="conversations_retrieve", responses=Conversations)
    def list(self, request: Request) -> Response:
        """The calling agent's five latest conversations that sent hook events."""
        return Response(Conversations(results=selectors.recent_conversations(self.caller)))


class NoticeViewSet(TenantViewSet):
    permission_classes = [IsAgent]
    records_presence = False  # `compass-agent wait` may still be running after the agent has quit.

    @extend_schema(request=Wait, responses=Waited)
    @action(detail=False, methods=["post"])
    def wait(self, request: Request) -> DeferredResponse:
        """Gives the calling agent's undelivered notices as soon as there are any, or nothing after `seconds`."""
        return DeferredResponse(partial(waiting.next_notices, self.caller, Wait.parse(request.data)))

    @extend_schema(request=Confirmation, responses=Confirmation)
    @action(detail=False, methods=["post"])
    def confirm(self, request: Request) -> Response:
        """Marks notices as delivered, once they have been printed for the agent."""
        confirmation = Confirmation.parse(request.data)
        notices.mark_delivered(self.caller, confirmation.notices)
        return Response(confirmation)


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("hooks", HookViewSet, basename="hook")
router.register("conversations", ConversationViewSet, basename="conversation")
router.register("notices", NoticeViewSet, basename="notice")
urlpatterns = router.urls
