"""The actions on a harness's prompt in the inbox, and the "I am away" switch."""

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from compass.accounts.sessions import signed_in
from compass.approvals import selectors, services
from compass.approvals.schemas import AllowOrDeny, AwaySetting, Decision
from compass.web.forms import answers_in, filled_in, success
from compass.web.request import SignedInRequest


@require_POST
@signed_in
def decide(request: SignedInRequest, approval_id: int) -> HttpResponse:
    questions = selectors.describe(selectors.access_approval(request.user, approval_id)).questions
    answers = answers_in(request.POST, questions) if request.POST.get("decision") == AllowOrDeny.ALLOW else []
    decision = Decision.parse({**filled_in(request.POST, "decision", "message", "digest"), "answers": answers})
    services.decide(request.user, approval_id, decision)
    return success()


@require_POST
@signed_in
def set_away(request: SignedInRequest) -> HttpResponse:
    services.set_away(request.user, away=AwaySetting.parse(filled_in(request.POST, "away")).away)
    return success()
