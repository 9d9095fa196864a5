from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache

from compass.accounts import tokens
from compass.accounts.doors import sessions
from compass.core.errors import Unauthenticated
from compass.core.tenancy import tenant_scope
from compass.web.pages import show


@never_cache
def page(request: HttpRequest) -> HttpResponse:
    return show(request, "sign_in", {})


@never_cache
def by_link(request: HttpRequest, key: str) -> HttpResponse:
    """Chat apps and browsers fetch links ahead of the person, so only a real visit or a click spends one."""
    visited = request.headers.get("Sec-Fetch-Mode") == "navigate" and "Sec-Purpose" not in request.headers
    if request.method != "POST" and not visited:
        return show(request, "sign_in", {"confirm": True})
    try:
        with tenant_scope(tokens.tenant_of(key)):
            sessions.sign_in(request, tokens.spend_sign_in_link(key))
    except Unauthenticated:
        return show(request, "sign_in", {"spent": True}, status=401)
    return redirect("/")
