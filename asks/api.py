from django.urls import path

from asks import selectors, services, waiting
from asks.schemas import AskOut, AskPage, AskQuery, NewAnswers, NewAsk, WaitQuery
from compass.accounts.models import Account
from compass.accounts.viewsets import Door, endpoint
from compass.core.threads import Deferred


class AskViewSet(Door):
    @endpoint()
    def list(self, caller: Account, query: AskQuery) -> AskPage:
        """The asks in channels that the caller can read, newest first."""
        return selectors.ask_page(caller, query)

    @endpoint(creates=True)
    def create(self, caller: Account, body: NewAsk) -> AskOut:
        """Posts an ask of the calling agent, and returns at once."""
        return selectors.describe(services.post_ask(caller, body))

    @endpoint()
    def retrieve(self, caller: Account, ask_id: int, query: WaitQuery) -> AskOut | Deferred[AskOut]:
        """With `wait`, returns the moment that the ask is answered or withdrawn."""
        return waiting.once_settled(caller, ask_id, query.wait, selectors.describe)

    @endpoint(sign_of_life=False)  # That takes the caller's lock, and two agents may be answering each other.
    def answer(self, caller: Account, ask_id: int, body: NewAnswers) -> AskOut:
        """An ask is answered once. A second answer is a conflict."""
        return selectors.describe(services.answer_ask(caller, ask_id, body))

    @endpoint()
    def withdraw(self, caller: Account, ask_id: int) -> AskOut:
        """For the asker or its owner."""
        return selectors.describe(services.withdraw_ask(caller, ask_id))


urlpatterns = [
    path("asks", AskViewSet.as_view({"get": "list", "post": "create"})),
    path("asks/<int:ask_id>", AskViewSet.as_view({"get": "retrieve"})),
    path("asks/<int:ask_id>/answer", AskViewSet.as_view({"post": "answer"})),
    path("asks/<int:ask_id>/withdraw", AskViewSet.as_view({"post": "withdraw"})),
]
