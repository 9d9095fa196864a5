"""The owner's routes. Those of the waiting hook are in compass/harness/api.py."""

from django.utils.decorators import method_decorator
from django.views.decorators.cache import never_cache
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from compass.accounts.openapi import errors
from compass.accounts.permissions import IsUser
from compass.accounts.viewsets import TenantViewSet
from compass.approvals import selectors, services
from compass.approvals.models import Approval
from compass.approvals.schemas import ApprovalOut, AwaySetting, Decision


@method_decorator(never_cache, name="dispatch")
class ApprovalViewSet(TenantViewSet):
    permission_classes = [IsUser]
    lookup_field = "approval_id"
    lookup_value_converter = "int"

    @extend_schema(responses=ApprovalOut)
    def retrieve(self, request: Request, approval_id: int) -> Response:
        """A prompt of one of the calling user's own agents. An inbox item's `approval_id` names it."""
        return _shown(selectors.access_approval(self.caller, approval_id))

    @extend_schema(request=Decision, responses={200: ApprovalOut, **errors(409, 422)})
    @action(detail=True, methods=["post"])
    def decide(self, request: Request, approval_id: int) -> Response:
        """Allows or denies this one request. A second decision is a conflict."""
        return _shown(services.decide(self.caller, approval_id, Decision.parse(request.data)))


class AwayViewSet(TenantViewSet):
    permission_classes = [IsUser]

    @extend_schema(responses=AwaySetting)
    @action(detail=False, url_path="me/away")
    def away(self, request: Request) -> Response:
        """Whether the calling user has set "I am away"."""
        return Response(AwaySetting(away=selectors.is_away(self.caller.pk)))

    @extend_schema(request=AwaySetting, responses=AwaySetting)
    @away.mapping.put
    def set_away(self, request: Request) -> Response:
        """Sets or clears "I am away". Clearing it sends the prompts that wait only in the inbox to their terminals."""
        setting = AwaySetting.parse(request.data)
        services.set_away(self.caller, away=setting.away)
        return Response(setting)


def _shown(approval: Approval) -> Response:
    return Response(selectors.spelt_out_for_terminals(selectors.describe(approval)))


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("approvals", ApprovalViewSet, basename="approval")
router.register("", AwayViewSet, basename="away")
urlpatterns = router.urls
