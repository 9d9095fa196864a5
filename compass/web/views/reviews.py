"""What a person does on a forge as themselves: reviewing and merging."""

from functools import partial
from urllib.parse import urlencode

from django.http import HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from compass.core import payloads
from compass.core.errors import FailedPrecondition, InvalidArgument
from compass.inbox import selectors as inbox
from compass.inbox.priority import by_priority
from compass.refs import Ref
from compass.web.deferred import after_calling_out
from compass.web.forms import filled_in, success, success_at
from compass.web.request import SignedInRequest
from compass.web.rows import pull_request_url
from compass.web.views.pull_request import with_ref
from forge import selectors
from forge.gates import Gate
from forge.models import PullRequest
from forge.operations.call import perform
from forge.operations.inputs import PersonalReview, Verdict
from forge.operations.outputs import Written
from forge.operations.personal import review_as_person
from merge_queue.merging import merge_as_person
from merge_queue.schemas import Merge


@require_POST
@with_ref
def review(request: SignedInRequest, ref: Ref) -> HttpResponse:
    if not request.POST.get("head_sha"):
        raise FailedPrecondition("The changes have not loaded yet, so there is nothing to review.")
    comments = payloads.read_json(request.POST.get("comments") or "[]")
    given = filled_in(request.POST, "head_sha", "verdict", "body")
    if not (comments or "body" in given or given.get("verdict") == Verdict.APPROVE):
        raise InvalidArgument("Write something first, here or on a line of the diff.")
    new = PersonalReview.parse({"ref": str(ref), "comments": comments, **given})

    def respond(written: Written) -> HttpResponse:
        row = selectors.rows_by_ref([written.ref]).get(written.ref)
        is_ready = isinstance(row, PullRequest) and row.gate == Gate.AWAITING_ENQUEUE
        if new.verdict == Verdict.COMMENT or (new.verdict == Verdict.APPROVE and is_ready):
            return success(written.summary)
        return _open_the_next_item(request, written)

    return after_calling_out(request, partial(perform, review_as_person, request.user, new), respond)


@require_POST
@with_ref
def merge(request: SignedInRequest, ref: Ref) -> HttpResponse:
    wanted = Merge.parse({"ref": str(ref), **filled_in(request.POST, "head_sha", "base_branch", "method")})
    send = partial(perform, merge_as_person, request.user, wanted)
    return after_calling_out(request, send, partial(_open_the_next_item, request))


def _open_the_next_item(request: SignedInRequest, done: Written) -> HttpResponse:
    waiting = by_priority(inbox.inbox(request.user))
    item = next((each for each in waiting if each.ref != done.ref), None)
    if item and item.ref and {"review", "merge"} & set(item.actions):
        return success_at(f"{pull_request_url(item.ref)}?{urlencode({'after': done.ref})}")
    return success_at(reverse("web:inbox") + (f"#{item.id}" if item else ""))
