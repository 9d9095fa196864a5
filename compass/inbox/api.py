from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from compass.accounts.permissions import IsUser
from compass.accounts.viewsets import TenantViewSet
from compass.inbox import selectors
from compass.inbox.schemas import Inbox


class InboxViewSet(TenantViewSet):
    permission_classes = [IsUser]

    @extend_schema(responses=Inbox)
    def list(self, request: Request) -> Response:
        """Everything that waits on the calling user, the longest wait first, in one page."""
        return Response(Inbox(results=selectors.inbox(self.caller)))


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("inbox", InboxViewSet, basename="inbox")
urlpatterns = router.urls
