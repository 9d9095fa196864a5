"""Signing in, with a password, a one-time link or an invitation."""

from datetime import timedelta
from urllib.parse import quote, unquote

from django.conf import settings
from django.contrib.auth import authenticate
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from compass.accounts import invitations, sessions, throttling, tokens
from compass.accounts.models import Account
from compass.accounts.oidc import identities
from compass.accounts.schemas import tidy_handle
from compass.core.errors import CompassError, InvalidArgument, ResourceExhausted, Unauthenticated
from compass.core.models import Tenant
from compass.core.tenancy import tenant_scope
from compass.web.failures import with_status_of

ATTEMPTS_A_MINUTE = 30
"""From one address. Checking a password is slow on purpose, and would otherwise crowd out the agents."""
RETURN_COOKIE = "compass_return_to"
"""The page that asked for a sign-in. A one-time link is made elsewhere, so it cannot carry that itself."""
RETURN_WITHIN = timedelta(hours=1)


@never_cache
def with_password(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        page = _form(request)
        if wanted := request.GET.get("next"):
            page.set_cookie(
                RETURN_COOKIE, quote(wanted), RETURN_WITHIN, path=request.path, httponly=True, samesite="Lax"
            )
        return page
    try:
        user = _check_password(request)
    except CompassError as refusal:
        return _refused(request, refusal)
    with tenant_scope(user.tenant_id):
        sessions.sign_in(request, user)
    return go_on(request.GET.get("next", ""))


@never_cache
def with_link(request: HttpRequest, key: str) -> HttpResponse:
    try:
        tenant_id = tokens.tenant_of(key)
    except Unauthenticated:
        return _refused(request, Unauthenticated("This link is not whole. Copy all of it."))
    try:
        with tenant_scope(tenant_id):
            page = _join(request, key) if invitations.is_invitation(key) else _spend(request, key)
    except Unauthenticated as refusal:
        return _refused(request, refusal)
    return page or go_on(unquote(request.COOKIES.get(RETURN_COOKIE, "")))


def _spend(request: HttpRequest, key: str) -> HttpResponse | None:
    """Chat apps and browsers prefetch links, so only a real visit or a click uses up the one-time link."""
    visited = request.headers.get("Sec-Fetch-Mode") == "navigate" and "Sec-Purpose" not in request.headers
    if request.method != "POST" and not visited:
        return render(request, "web/sign_in.html", {"confirm": True})
    sessions.sign_in(request, tokens.spend_sign_in_link(key))
    return None


def _join(request: HttpRequest, key: str) -> HttpResponse | None:
    """Only a click accepts an invitation. It travels by chat or mail, whose previews may use a real browser."""
    invitation = invitations.named_by(key)
    context = {"invitation": invitation, "single_sign_on": ""}
    if identities.is_offered_to(invitation.account):
        context["single_sign_on"] = _at_the_public_address("web:oidc_begin_with_invitation", key)
    if request.method != "POST":
        return render(request, "web/invitation.html", context)
    try:
        user = invitations.accept(invitation.pk, request.POST.get("password", ""))
    except InvalidArgument as refusal:
        return with_status_of(refusal, render(request, "web/invitation.html", {**context, "problem": refusal.detail}))
    sessions.sign_in(request, user)
    return None


def go_on(wanted: str) -> HttpResponse:
    is_here = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    response = redirect(wanted if is_here else "web:inbox")
    response.delete_cookie(RETURN_COOKIE, path=reverse("web:sign_in"))
    return response


def _refused(request: HttpRequest, refusal: CompassError) -> HttpResponse:
    return with_status_of(refusal, _form(request, refusal.detail))


def _form(request: HttpRequest, problem: str = "") -> HttpResponse:
    single_sign_on = _at_the_public_address("web:oidc_begin") if settings.OIDC_ISSUER else None
    return render(request, "web/sign_in.html", {"problem": problem, "single_sign_on": single_sign_on})


def _at_the_public_address(name: str, *arguments: str) -> str:
    """The provider sends people back there, so that is where their session has to be."""
    return (settings.PUBLIC_URL or "") + reverse(name, args=arguments)


def _check_password(request: HttpRequest) -> Account:
    throttling.count_call(f"sign-in {request.META.get('REMOTE_ADDR')}", ATTEMPTS_A_MINUTE)
    slug, _, handle = tidy_handle(request.POST.get("handle", "")[:100]).rpartition("/")
    name = f"{slug.strip() or Tenant.DEFAULT}/{tidy_handle(handle)}"
    if user := authenticate(request, username=name, password=request.POST.get("password", "")):
        return user
    if getattr(request, "axes_locked_out", False):
        raise ResourceExhausted(
            "Too many wrong passwords. Try again in 15 minutes, or use a sign-in link.", retry_after=15 * 60
        )
    raise Unauthenticated("The handle or the password is wrong.")
