from django.contrib.auth import authenticate
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from compass.accounts import sessions, throttling, tokens
from compass.accounts.models import Account
from compass.accounts.schemas import tidy_handle
from compass.core import payloads
from compass.core.errors import CompassError, ResourceExhausted, Unauthenticated
from compass.core.models import Tenant
from compass.core.tenancy import tenant_scope
from compass.web.pages import show

ATTEMPTS_A_MINUTE = 30
"""From one address. Checking a password is slow on purpose, and would otherwise crowd out the agents."""


@never_cache
def page(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return show(request, "sign_in", {})
    try:
        user = _by_password(request)
    except CompassError as refusal:
        return show(request, "sign_in", {"problem": refusal.detail})
    with tenant_scope(user.tenant_id):
        sessions.sign_in(request, user)
    wanted = request.GET.get("next", "")
    return redirect(wanted if wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None) else "/")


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
        return show(request, "sign_in", {"problem": "This link has been used or has expired."}, status=401)
    return redirect("/")


def _by_password(request: HttpRequest) -> Account:
    payloads.check(dict(request.POST))
    throttling.count_call(f"sign-in {request.META.get('REMOTE_ADDR')}", ATTEMPTS_A_MINUTE)
    slug, _, handle = tidy_handle(request.POST.get("handle", "")[:100]).rpartition("/")
    name = f"{slug.strip() or Tenant.DEFAULT}/{tidy_handle(handle)}"
    if user := authenticate(request, username=name, password=request.POST.get("password", "")):
        return user
    if getattr(request, "axes_locked_out", False):
        raise ResourceExhausted("Too many wrong passwords. Try again in 15 minutes, or use a sign-in link.")
    raise Unauthenticated("The handle or the password is wrong.")
