from functools import partial

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from compass.accounts.permissions import IsAgent
from compass.accounts.schemas import Me
from compass.accounts.selectors import me
from compass.accounts.viewsets import TenantViewSet
from compass.approvals import services as approvals
from compass.approvals.schemas import ApprovalState, EndOfWait, NewApproval, Outcome, WaitForDecision
from compass.approvals.waiting import outcome
from compass.comms import notices
from compass.core.errors import NotFound
from compass.core.responses import DeferredResponse
from compass.harness import selectors, services, timeouts, waiting
from compass.harness.schemas import Confirmation, Conversations, Harness, HookAnswer, HookReport, Wait, Waited


class HookViewSet(TenantViewSet):
    permission_classes = [IsAgent]
    records_presence = False  # The event says more about presence than the call does.

    @extend_schema(request=HookReport, responses=HookAnswer)
    @action(detail=False, methods=["post"], url_path="<str:harness>")
    def report(self, request: Request, harness: str) -> Response:
        """Takes one hook event of the calling agent, from the harness that the path names."""
        report = HookReport.parse(request.data)
        try:
            known = Harness(harness)
        except ValueError:
            raise NotFound(f"The harnesses are {', '.join(Harness)}.") from None
        return Response(services.handle(self.caller, known, report))


class ConversationViewSet(TenantViewSet):
    permission_classes = [IsAgent]
    records_presence = False

    @extend_schema(operation_id="conversations_retrieve", responses=Conversations)
    def list(self, request: Request) -> Response:
        """The calling agent's five latest conversations that sent hook events."""
        return Response(Conversations(results=selectors.recent_conversations(self.caller)))


class WorktreeViewSet(TenantViewSet):
    permission_classes = [IsAgent]
    records_presence = False

    @extend_schema(request=None, responses=Me)
    @action(detail=False, methods=["post"], url_path="me/worktree-removed")
    def removed(self, request: Request) -> Response:
        """Makes the calling agent dormant at once, because its worktree is gone. Its next call undoes that."""
        timeouts.end_with_worktree(self.caller)
        return Response(me(self.caller))


class NoticeViewSet(TenantViewSet):
    permission_classes = [IsAgent]
    records_presence = False  # `compass-agent wait` may still be running after the agent has quit.

    @extend_schema(request=Wait, responses=Waited)
    @action(detail=False, methods=["post"])
    def wait(self, request: Request) -> DeferredResponse:
        """Gives the calling agent's undelivered notices as soon as there are any, or nothing after `seconds`."""
        return DeferredResponse(partial(waiting.next_notices, self.caller, Wait.parse(request.data)))

    @extend_schema(request=Confirmation, responses=Confirmation)
    @action(detail=False, methods=["post"])
    def confirm(self, request: Request) -> Response:
        """Marks notices as delivered, once they have been printed for the agent."""
        confirmation = Confirmation.parse(request.data)
        notices.mark_delivered(self.caller, confirmation.notices)
        return Response(confirmation)


class PromptViewSet(TenantViewSet):
    """For the hook that waits while a prompt is in the inbox. These routes never give back what it asks."""

    permission_classes = [IsAgent]

    @extend_schema(request=NewApproval, responses=Outcome)
    @action(detail=False, methods=["post"])
    def open(self, request: Request) -> Response:
        """Puts a prompt of the calling agent in its owner's inbox. `closed` means that it belongs in the terminal."""
        return Response(Outcome(state=approvals.open_approval(self.caller, NewApproval.parse(request.data))))

    @extend_schema(request=WaitForDecision, responses=Outcome)
    @action(detail=False, methods=["post"])
    def wait(self, request: Request) -> DeferredResponse:
        """Gives the decision as soon as there is one, or `open` after `seconds`. Repeat it to keep the prompt open."""
        wait = WaitForDecision.parse(request.data)
        timeouts.keep_waiting_conversations(self.caller)
        approval = approvals.note_still_waiting(self.caller, wait.key)
        return DeferredResponse(partial(outcome, self.caller, approval, wait.seconds))

    @extend_schema(request=EndOfWait, responses=Outcome)
    @action(detail=False, methods=["post"], records_presence=False)  # It may come after its conversation has ended.
    def close(self, request: Request) -> Response:
        """Ends the wait. After this the prompt cannot be decided, and its decision is not given out again."""
        end = EndOfWait.parse(request.data)
        approvals.end_wait(self.caller, end.key, used=end.used)
        return Response(Outcome(state=ApprovalState.CLOSED))


router = SimpleRouter(trailing_slash=False, use_regex_path=False)
router.register("hooks", HookViewSet, basename="hook")
router.register("conversations", ConversationViewSet, basename="conversation")
router.register("notices", NoticeViewSet, basename="notice")
router.register("prompts", PromptViewSet, basename="prompt")
router.register("", WorktreeViewSet, basename="worktree")
urlpatterns = router.urls
