"""Django's error handlers: JSON for programs, a page for people."""

import sys

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from compass.core.errors import CompassError, InvalidArgument, NotFound, PermissionDenied, explain
from compass.core.origins import UNKNOWN_HOST
from compass.core.responses import JsonReply

_HEADINGS = {403: "Not allowed", 404: "Not found", 503: "Unavailable"}


def failure(request: HttpRequest, error: CompassError) -> HttpResponse:
    if request.path.startswith(("/api/", "/mcp", "/webhooks/")):
        return JsonReply(error)
    context = {"heading": _HEADINGS.get(error.status, "That did not work"), "detail": error.detail}
    return HttpResponse(render_to_string("web/failure.html", context), status=error.status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = (
        UNKNOWN_HOST if isinstance(exception, DisallowedHost) else "The request is malformed, or has too many fields."
    )
    return failure(request, InvalidArgument(detail))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return failure(request, PermissionDenied("You may not open this. The admin is for tenant admins."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    hint = " Routes have no trailing slash; /api/docs lists them." if request.path.startswith("/api/") else ""
    return failure(request, NotFound(f"There is nothing at this address.{hint}"))


def server_error(request: HttpRequest) -> HttpResponse:
    exception = sys.exception()
    assert isinstance(exception, Exception)
    return failure(request, explain(exception))
