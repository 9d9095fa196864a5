"""The actions on a mirror. None waits for the forge: the page follows the mirror's state live."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from compass.accounts.sessions import signed_in
from compass.web.forms import filled_in, success
from compass.web.request import SignedInRequest
from forge.services import audit
from mirroring import calls, selectors, services, sources
from mirroring.models import Mirror, Mode
from mirroring.schemas import ModeChange, NewMirror, NewTarget


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    return {"modes": selectors.settings(request.user).results, "mode_names": list(Mode)}


@require_POST
@signed_in
def create_mirror(request: SignedInRequest) -> HttpResponse:
    new = NewMirror.parse(filled_in(request.POST, "ref", "ask_id", "channel", "topic"))
    return _requested(services.request(request.user, sources.find(request.user, new), sources.target(new.ref)))


@require_POST
@signed_in
def update_mirror(request: SignedInRequest, mirror_id: UUID) -> HttpResponse:
    return _requested(services.request_again(request.user, selectors.access_mirror(request.user, mirror_id)))


@require_POST
@signed_in
def move_mirror(request: SignedInRequest, mirror_id: UUID) -> HttpResponse:
    mirror, new = selectors.access_mirror(request.user, mirror_id), NewTarget.parse(filled_in(request.POST, "ref"))
    return _requested(services.move(request.user, mirror, sources.target(new.ref)))


@require_POST
@signed_in
def retry_mirror(request: SignedInRequest, mirror_id: UUID) -> HttpResponse:
    services.retry(request.user, selectors.access_mirror(request.user, mirror_id))
    return success()


@require_POST
@signed_in
def cancel_mirror(request: SignedInRequest, mirror_id: UUID) -> HttpResponse:
    services.cancel(request.user, selectors.access_mirror(request.user, mirror_id))
    return success()


@require_POST
@signed_in
def set_mirror_mode(request: SignedInRequest) -> HttpResponse:
    services.set_mode(request.user, ModeChange.parse(filled_in(request.POST, "repo", "mode")))
    return success()


def _requested(mirror: Mirror) -> HttpResponse:
    audit.record(mirror.actor, calls.AUDITED_AS, mirror.ref, f"Mirror {mirror.pk} is {mirror.state}.")
    return success()
