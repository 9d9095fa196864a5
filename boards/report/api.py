from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from boards.report import selectors
from boards.report.schemas import Report, ReportQuery
from compass.accounts.openapi import errors
from compass.accounts.viewsets import TenantViewSet


class ReportViewSet(TenantViewSet):
    query_classes = {"list": ReportQuery}

    @extend_schema(responses={200: Report, **errors(404)})
    def list(self, request: Request) -> Response:
        """What the agents that the caller sees finished, merged, waited for and spent in a period."""
        return Response(selectors.report(self.caller, self.query))


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("report", ReportViewSet, basename="report")
urlpatterns = router.urls
