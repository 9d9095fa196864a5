from django.urls import path

from compass.accounts.models import Account
from compass.accounts.services import require_agent
from compass.accounts.viewsets import Door, endpoint
from compass.comms import notices
from compass.core.errors import NotFound
from compass.core.threads import Deferred
from compass.harness import selectors, services, waiting
from compass.harness.schemas import Confirmation, Conversations, Harness, HookAnswer, HookReport, Wait, Waited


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


class NoticeViewSet(Door):
    # A waiter can outlive its harness, so nothing that it does shows the agent to be there.

    @endpoint(sign_of_life=False)
    def wait(self, caller: Account, body: Wait) -> Deferred[Waited]:
        """Gives the calling agent's undelivered notices as soon as there are any, or nothing after `seconds`."""
        require_agent(caller)
        return Deferred(lambda: waiting.next_notices(caller, body))

    @endpoint(sign_of_life=False)
    def confirm(self, caller: Account, body: Confirmation) -> Confirmation:
        """Marks notices as delivered, once they have been printed for the agent."""
        require_agent(caller)
        notices.mark_delivered(caller, body.notices)
        return body


urlpatterns = [
    path("hooks/<str:harness>", HookViewSet.as_view({"post": "report"})),
    path("conversations", HookViewSet.as_view({"get": "conversations"})),
    path("notices/wait", NoticeViewSet.as_view({"post": "wait"})),
    path("notices/confirm", NoticeViewSet.as_view({"post": "confirm"})),
]
