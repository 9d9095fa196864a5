from django.urls import path

from boards import selectors, services
from boards.inputs import Patch, RosterQuery, Search
from boards.roster import roster
from boards.schemas import Board, BoardPage, Roster
from boards.search import search
from compass.accounts.models import Account
from compass.accounts.selectors import access_agent
from compass.accounts.services import require_agent
from compass.accounts.viewsets import Door, endpoint
from compass.core.errors import PermissionDenied
from compass.core.serialization import JsonData
from forge import selectors as forge


class BoardViewSet(Door):
    @endpoint()
    def list(self, caller: Account, query: Search) -> JsonData[BoardPage]:
        """Searches boards. The filters all apply."""
        return search(caller, query, query.agent)

    @endpoint()
    def retrieve(self, caller: Account, handle: str) -> JsonData[Board]:
        """One agent's board; `me` is the caller's."""
        return selectors.board(caller, access_agent(caller, handle), forge.grammar())

    @endpoint()
    def partial_update(self, caller: Account, handle: str, body: Patch) -> JsonData[Board]:
        """Changes the calling agent's own board, `me`."""
        require_agent(caller)
        if access_agent(caller, handle) != caller:
            raise PermissionDenied("An agent writes only its own board: PATCH boards/me.")
        change = services.patch_board(caller, body)
        return selectors.board(caller, caller, change.grammar, change.stored)


class RosterViewSet(Door):
    @endpoint()
    def list(self, caller: Account, query: RosterQuery) -> JsonData[Roster]:
        """A summary of each agent in the scope."""
        return roster(caller, query)


urlpatterns = [
    path("boards", BoardViewSet.as_view({"get": "list"})),
    path("boards/<str:handle>", BoardViewSet.as_view({"get": "retrieve", "patch": "partial_update"})),
    path("roster", RosterViewSet.as_view({"get": "list"})),
]
