"""Django's error handlers. They answer with JSON to programs and to htmx, and otherwise with a page."""

import sys

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse

from compass.core.errors import CompassError, InvalidArgument, NotFound, PermissionDenied, explain
from compass.core.origins import UNKNOWN_HOST
from compass.core.responses import JsonReply

_HEADINGS = {403: "Not allowed", 404: "Not found", 503: "Unavailable"}


def failure(request: HttpRequest, error: CompassError) -> HttpResponse:
    if request.path.startswith(("/api/", "/mcp", "/webhooks/")) or is_htmx(request):
        return JsonReply(error)
    context = {"heading": _HEADINGS.get(error.status, "That did not work"), "detail": error.detail}
    return with_status_of(error, HttpResponse(render_to_string("web/failure.html", context)))


def is_htmx(request: HttpRequest) -> bool:
    return "HTTP_HX_REQUEST" in request.META


def with_status_of(error: CompassError, page: HttpResponse) -> HttpResponse:
    page.status_code = error.status
    if error.retry_after is not None:
        page["Retry-After"] = error.retry_after
    return page


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = (
        UNKNOWN_HOST if isinstance(exception, DisallowedHost) else "The request is malformed, or has too many fields."
    )
    return failure(request, InvalidArgument(detail))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return failure(request, PermissionDenied("You may not open this. The admin is for tenant admins."))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return failure(request, PermissionDenied(f"The form's security check failed. Reload the page. {reason}"))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    is_api = request.path.startswith("/api/")
    hint = f" Routes have no trailing slash; {reverse('api_docs')} lists them." if is_api else ""
    return failure(request, NotFound(f"There is nothing at this address.{hint}"))


def server_error(request: HttpRequest) -> HttpResponse:
    exception = sys.exception()
    assert isinstance(exception, Exception)
    return failure(request, explain(exception))
