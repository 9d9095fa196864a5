from typing import Any

from django.utils.functional import SimpleLazyObject
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from boards import selectors, services
from boards.hand_over import hand_over
from boards.inputs import HandOver, Patch, RosterQuery, Search
from boards.roster import roster
from boards.schemas import Board, BoardPage, HandedOver, Roster
from boards.search import search
from compass.accounts.openapi import errors
from compass.accounts.selectors import access_agent
from compass.accounts.services import require_agent
from compass.accounts.viewsets import TenantViewSet
from compass.core.errors import PermissionDenied
from compass.core.rest import prefers_minimal
from forge import selectors as forge

PREFER = OpenApiParameter("Prefer", str, "header", description="`return=minimal` gets 204 in place of the board.")


class BoardViewSet(TenantViewSet):
    lookup_field = "handle"
    query_classes = {"list": Search}

    @extend_schema(responses={200: BoardPage, **errors(404)})
    def list(self, request: Request) -> Response:
        """Searches boards. The filters all apply."""
        return Response(search(self.caller, self.query, self.query.agent))

    @extend_schema(responses=Board)
    def retrieve(self, request: Request, handle: str) -> Response:
        """One agent's board; `me` is the caller's."""
        grammar: Any = SimpleLazyObject(forge.grammar)  # Only a ref with no stored row needs it.
        return Response(selectors.board(self.caller, access_agent(self.caller, handle), grammar))

    @extend_schema(request=Patch, parameters=[PREFER], responses={200: Board, 204: None, **errors(409, 422)})
    def partial_update(self, request: Request, handle: str) -> Response:
        """Changes the calling agent's own board, `me`."""
        agent, patch = self.caller, Patch.parse(request.data)
        require_agent(agent)
        if access_agent(agent, handle) != agent:
            raise PermissionDenied("An agent writes only its own board: PATCH boards/me.")
        change = services.patch_board(agent, patch)
        # In a header, so that the body is the board just as a read gives it.
        headers = {"Compass-Warning": " ".join(change.warnings)} if change.warnings else {}
        if prefers_minimal(request):
            return Response(status=204, headers={**headers, "Preference-Applied": "return=minimal"})
        return Response(selectors.board(agent, agent, change.grammar, change.stored), headers=headers)


class RosterViewSet(TenantViewSet):
    query_classes = {"list": RosterQuery}

    @extend_schema(responses={200: Roster, **errors(404)})
    def list(self, request: Request) -> Response:
        """A summary of each agent in the scope."""
        return Response(roster(self.caller, self.query))


class HandOverViewSet(TenantViewSet):
    lookup_field = "handle"
    records_presence = False  # That would take the caller's lock ahead of those that a hand-over takes in order.

    @extend_schema(request=HandOver, responses={200: HandedOver, **errors(409, 422)})
    @action(detail=True, methods=["post"], url_path="hand-over")
    def hand_over(self, request: Request, handle: str) -> Response:
        """Moves an agent's unfinished tasks, with their pull requests, issues and asks, to another agent."""
        order = HandOver.parse(request.data)
        return Response(self.create_once(order, lambda: hand_over(self.caller, handle, order)).data)


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("boards", BoardViewSet, basename="board")
router.register("roster", RosterViewSet, basename="roster")
router.register("agents", HandOverViewSet, basename="agent")
urlpatterns = router.urls
