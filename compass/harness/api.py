from django.urls import path

from compass.accounts.doors.rest import Door, endpoint
from compass.accounts.models import Account
from compass.accounts.services import require_agent
from compass.core.errors import NotFound
from compass.harness import selectors, services
from compass.harness.schemas import Conversations, Harness, HookAnswer, HookReport


class HookViewSet(Door):
    @endpoint(sign_of_life=False)  # The event says more about presence than the call does.
    def report(self, caller: Account, harness: str, body: HookReport) -> HookAnswer:
        """Takes one hook event of the calling agent, from claude, codex, gemini or omp."""
        try:
            known = Harness(harness)
        except ValueError:
            raise NotFound(f"The harnesses are {', '.join(Harness)}.") from None
        return services.handle(caller, known, body)

    @endpoint(sign_of_life=False)
    def conversations(self, caller: Account) -> Conversations:
        """The calling agent's five latest conversations that sent hook events."""
        require_agent(caller)
        return Conversations(results=selectors.recent_conversations(caller))


urlpatterns = [
    path("hooks/<str:harness>", HookViewSet.as_view({"post": "report"})),
    path("conversations", HookViewSet.as_view({"get": "conversations"})),
]
