"""The actions of "Mirror to issue". None waits for the forge: the page follows the mirror's state live."""

from uuid import UUID

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from compass.accounts.sessions import signed_in
from compass.web.forms import filled_in, success
from compass.web.request import SignedInRequest
from mirroring import calls, selectors, services
from mirroring.schemas import ModeChange, NewMirror


@require_POST
@signed_in
def create_mirror(request: SignedInRequest) -> HttpResponse:
    calls.start(request.user, NewMirror.parse(filled_in(request.POST, "ref", "ask_id", "channel", "topic")), None)
    return success()


@require_POST
@signed_in
def retry_mirror(request: SignedInRequest, mirror_id: UUID) -> HttpResponse:
    services.retry(request.user, selectors.access_mirror(request.user, mirror_id))
    return success()


@require_POST
@signed_in
def set_mirror_mode(request: SignedInRequest) -> HttpResponse:
    services.set_mode(request.user, ModeChange.parse(filled_in(request.POST, "repo", "mode")))
    return success()
