from collections.abc import Callable, Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from compass.accounts import throttling
from compass.core import payloads
from compass.core.errors import CompassError, Unauthenticated
from compass.web.failures import failure, is_htmx


class PageMiddleware:
    """Rate-limits requests for pages, checks their input, and answers a `CompassError` with its message and status."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if "Location" not in response or not response["Location"].startswith(reverse("web:sign_in")):
            return response
        if is_htmx(request):
            # htmx would follow the redirect, and take the sign-in page for the action's success.
            return failure(request, Unauthenticated("Your session has ended. Sign in again."))
        if request.method == "POST":  # Signing in must not lead on to an address that takes only POST.
            response["Location"] = reverse("web:sign_in")
        return response

    def process_view(
        self, request: HttpRequest, view: object, view_args: object, view_kwargs: Mapping[str, Any]
    ) -> HttpResponse | None:
        if _is_for_a_page(request):
            try:
                if request.session.session_key:
                    throttling.count_call(request.session.session_key)
                payloads.check({**request.GET, **request.POST, **view_kwargs})
            except CompassError as error:
                return failure(request, error)
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return failure(request, exception) if isinstance(exception, CompassError) and _is_for_a_page(request) else None


def _is_for_a_page(request: HttpRequest) -> bool:
    return request.resolver_match is not None and request.resolver_match.app_name == "web"
