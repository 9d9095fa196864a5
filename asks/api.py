from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from asks import selectors, services, waiting
from asks.schemas import AskOut, AskPage, AskQuery, NewAnswers, NewAsk, PostedAsk, WaitQuery
from compass.accounts.openapi import errors
from compass.accounts.viewsets import TenantViewSet
from compass.core.responses import DeferredResponse
from compass.core.threads import Deferred


class AskViewSet(TenantViewSet):
    lookup_field = "ask_id"
    lookup_value_converter = "int"
    query_classes = {"list": AskQuery, "retrieve": WaitQuery}

    @extend_schema(responses={200: AskPage, **errors(404)})
    def list(self, request: Request) -> Response:
        """The asks in channels that the caller can read, newest first."""
        return Response(selectors.ask_page(self.caller, self.query))

    @extend_schema(request=NewAsk, responses={201: PostedAsk, **errors(404, 422)})
    def create(self, request: Request) -> Response:
        """Posts an ask of the calling agent, and returns at once. If the same one is open, it returns that."""
        new = NewAsk.parse(request.data)
        return self.create_once(new, lambda: selectors.describe_posted(*services.post_or_find(self.caller, new)))

    @extend_schema(responses=AskOut)
    def retrieve(self, request: Request, ask_id: int) -> HttpResponseBase:
        """With `wait`, returns the moment that the ask is answered or withdrawn."""
        ask = waiting.once_settled(self.caller, ask_id, self.query.wait, selectors.describe)
        return DeferredResponse(ask.finish) if isinstance(ask, Deferred) else Response(ask)

    @extend_schema(request=NewAnswers, responses={200: AskOut, **errors(409, 422)})
    # Recording presence takes the caller's lock, and two agents may be answering each other.
    @action(detail=True, methods=["post"], records_presence=False)
    def answer(self, request: Request, ask_id: int) -> Response:
        """An ask is answered once. A second answer is a conflict."""
        return Response(selectors.describe(services.answer_ask(self.caller, ask_id, NewAnswers.parse(request.data))))

    @extend_schema(request=None, responses={200: AskOut, **errors(409, 422)})
    @action(detail=True, methods=["post"])
    def withdraw(self, request: Request, ask_id: int) -> Response:
        """For the asker or its owner."""
        return Response(selectors.describe(services.withdraw_ask(self.caller, ask_id)))


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("asks", AskViewSet, basename="ask")
urlpatterns = router.urls
