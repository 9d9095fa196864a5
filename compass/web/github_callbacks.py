"""What the views share to which GitHub sends a browser back."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from compass.accounts.sessions import View, signed_in
from compass.core.errors import CompassError, PermissionDenied
from compass.web import states
from compass.web.deferred import after_calling_out
from compass.web.failures import with_status_of
from compass.web.request import SignedInRequest

T = TypeVar("T")

NOT_BEGUN_HERE = (
    "This step was not begun in this browser within the last hour, or it has been done already. Nothing was changed."
)


def address(request: HttpRequest, route: str) -> str:
    """Returns a page's full address on the host that the browser uses, since only that host gets its cookie."""
    if settings.PUBLIC_URL and urlsplit(settings.PUBLIC_URL).netloc == request.get_host():
        return f"{settings.PUBLIC_URL}{reverse(route)}"
    return request.build_absolute_uri(reverse(route))


def callback(step: str, section: str) -> Callable[[View], View]:
    """Runs a signed-in view with the details of its `state`, which it uses up. `section` is where the step began.

    The state is checked first, because the sign-in page would carry GitHub's code along in its own address.
    """

    def decorate(view: View) -> View:
        @require_GET
        @never_cache
        @wraps(view)
        def checked(request: HttpRequest) -> HttpResponse:
            if (details := states.take(request, step)) is None:
                return stopped(request, PermissionDenied(NOT_BEGUN_HERE), section)
            return signed_in(view)(request, details)

        return checked

    return decorate


def after_asking_github(
    request: SignedInRequest,
    work: Callable[[], T],
    respond: Callable[[T], HttpResponse],
    refuse: Callable[[CompassError], HttpResponse],
) -> HttpResponse:
    """`after_calling_out` for a whole page, which cannot show an error's JSON."""

    def attempt() -> T | CompassError:
        try:
            return work()
        except CompassError as error:
            return error

    return after_calling_out(
        request, attempt, lambda result: refuse(result) if isinstance(result, CompassError) else respond(result)
    )


def stopped(request: HttpRequest, error: CompassError, section: str, *, can_retry: bool = False) -> HttpResponse:
    context = {"detail": error.detail, "section": section, "can_retry": can_retry}
    return with_status_of(error, render(request, "web/github/stopped.html", context))
