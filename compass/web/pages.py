"""The two kinds of view: a page, and an action that a form on it posts to."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.html import conditional_escape, format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from compass.accounts import throttling
from compass.accounts.models import Account
from compass.accounts.sessions import View, signed_in
from compass.core import payloads
from compass.core.errors import CompassError, explain
from compass.web.failures import failure


def page(view: View) -> View:
    """Makes a page of `view(request, user, **path)`."""
    scoped = _for_user(view)

    @require_safe
    @never_cache
    @wraps(view)
    def shown(request: HttpRequest, **path: Any) -> HttpResponse:
        try:
            return scoped(request, **path)
        except CompassError as error:
            return failure(request, error)

    return shown


def action(view: Callable[..., str | HttpResponse | None]) -> View:
    """What `view(request, user, **path)` returns, or its refusal, goes into the `<output>` of the form.

    Only success sends `done`, which clears the form, so a refusal loses nothing that was typed.
    """

    def respond(request: HttpRequest, user: Account, **path: Any) -> HttpResponse:
        result = view(request, user, **path)
        if isinstance(result, HttpResponse):
            return result
        return trigger_client_event(HttpResponse(conditional_escape(result or "")), "done")

    scoped = _for_user(respond)

    @require_POST
    @wraps(view)
    def acted(request: HttpRequest, **path: Any) -> HttpResponse:
        try:
            response = scoped(request, **path)
        except Exception as exception:
            return HttpResponse(format_html('<span class="problem">{}</span>', explain(exception).detail))
        return HttpResponseClientRedirect(response["Location"]) if response.status_code == 302 else response

    return acted


def show(request: HttpRequest, template: str, context: dict[str, Any], status: int = 200) -> HttpResponse:
    return render(request, f"web/{template}.html", context, status=status)


def fields(request: HttpRequest, *names: str) -> dict[str, str]:
    """Those of the form's fields, or on a GET the query's, that were filled in."""
    given = request.POST if request.method == "POST" else request.GET
    return {name: given.get(name, "") for name in names if given.get(name, "").strip()}


def _for_user(view: View) -> View:
    @signed_in
    def scoped(request: HttpRequest, **path: Any) -> HttpResponse:
        payloads.check({**request.GET, **request.POST, **path})
        return view(request, cast(Account, request.user), **path)

    def counted(request: HttpRequest, **path: Any) -> HttpResponse:
        if request.session.session_key:
            throttling.count_call(request.session.session_key)
        return scoped(request, **path)

    return counted
