"""The hand-over form, on an agent's page and in a `stopped` inbox item."""

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from boards import hand_over_text
from boards.hand_over import hand_over
from boards.inputs import HandOver
from compass.accounts.sessions import signed_in
from compass.web.forms import filled_in, success
from compass.web.request import SignedInRequest


@require_POST
@signed_in
def hand_over_work(request: SignedInRequest, handle: str) -> HttpResponse:
    # With `some`, no tasks is an error and never all of them: the ticked ones may just have left the page.
    tasks = request.POST.getlist("tasks") if "some" in request.POST else None
    order = HandOver.parse({**filled_in(request.POST, "to", "retire"), "tasks": tasks})
    return success(hand_over_text.summary(hand_over(request.user, handle, order)))
