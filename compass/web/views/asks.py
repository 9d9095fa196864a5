"""The actions on an ask, which both the inbox and a channel offer."""

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from asks import selectors, services
from asks.schemas import NewAnswers
from compass.accounts.sessions import signed_in
from compass.core.errors import InvalidArgument
from compass.web.forms import answers_in, success
from compass.web.request import SignedInRequest


@require_POST
@signed_in
def answer_ask(request: SignedInRequest, ask_id: int) -> HttpResponse:
    questions = selectors.describe(selectors.access_ask(request.user, ask_id)).questions
    new = NewAnswers.parse({"answers": answers_in(request.POST, questions)})
    if not any(each.options or each.text for each in new.answers):  # One stray Enter must not skip a whole ask.
        raise InvalidArgument("Pick an option, or write an answer.")
    services.answer_ask(request.user, ask_id, new)
    return success()


@require_POST
@signed_in
def withdraw_ask(request: SignedInRequest, ask_id: int) -> HttpResponse:
    services.withdraw_ask(request.user, ask_id)
    return success()
