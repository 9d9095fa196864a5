from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from boards.history import selectors
from boards.history.schemas import HistoryPage, HistoryQuery
from compass.accounts.openapi import errors
from compass.accounts.viewsets import TenantViewSet


class HistoryViewSet(TenantViewSet):
    query_classes = {"list": HistoryQuery}

    @extend_schema(responses={200: HistoryPage, **errors(404)})
    def list(self, request: Request) -> Response:
        """What has happened to the agents that the caller sees, newest first. The filters all apply."""
        return Response(selectors.history(self.caller, self.query))


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("history", HistoryViewSet, basename="history")
urlpatterns = router.urls
