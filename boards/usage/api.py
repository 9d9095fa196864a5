from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from boards.usage import budgets, selectors, services
from boards.usage.schemas import BudgetOut, Counted, NewBudget, Totals, UsagePage, UsageQuery
from compass.accounts.openapi import errors
from compass.accounts.permissions import IsAgent, IsUser
from compass.accounts.viewsets import TenantViewSet


class UsageViewSet(TenantViewSet):
    query_classes = {"list": UsageQuery}

    @extend_schema(responses={200: UsagePage, **errors(404)})
    def list(self, request: Request) -> Response:
        """Tokens and their estimated cost, for the agents that the caller sees."""
        return Response(selectors.page(self.caller, self.query))

    @extend_schema(request=Totals, responses=Counted)
    # It may come after its conversation has ended.
    @action(detail=False, methods=["post"], permission_classes=[IsAgent], records_presence=False)
    def totals(self, request: Request) -> Response:
        """Takes the calling agent's running totals. What is new in them goes to the task that has the focus."""
        return Response(Counted(new_tokens=services.record(self.caller, Totals.parse(request.data).totals)))


class BudgetViewSet(TenantViewSet):
    permission_classes = [IsUser]

    @extend_schema(responses=BudgetOut)
    @action(detail=False)
    def budget(self, request: Request) -> Response:
        """The calling user's daily budgets."""
        return Response(budgets.describe(self.caller))

    @extend_schema(request=NewBudget, responses=BudgetOut)
    @budget.mapping.put
    def set_budget(self, request: Request) -> Response:
        """Replaces both budgets. Passing one makes an inbox item, and stops nothing."""
        budgets.change(self.caller, NewBudget.parse(request.data))
        return Response(budgets.describe(self.caller))


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("usage", UsageViewSet, basename="usage")
router.register("me", BudgetViewSet, basename="me")
urlpatterns = router.urls
