"""Settings > Teammates, and its actions."""

from typing import Any

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from compass.accounts import teammates
from compass.accounts.schemas import tidy_handle
from compass.accounts.sessions import signed_in
from compass.core.errors import InvalidArgument
from compass.web.forms import success
from compass.web.request import SignedInRequest


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    return {"team": teammates.describe(request.user)}


@require_POST
@signed_in
def add_teammates(request: SignedInRequest) -> HttpResponse:
    typed = request.POST.get("users", "").replace(",", " ").replace(";", " ").split()
    if not (handles := list(dict.fromkeys(map(tidy_handle, typed)))):
        raise InvalidArgument("Write the handle of a user.", "users")
    teammates.change(request.user, add=handles)
    return success()


@require_POST
@signed_in
def remove_teammate(request: SignedInRequest, handle: str) -> HttpResponse:
    teammates.change(request.user, remove=[tidy_handle(handle)])
    return success()
