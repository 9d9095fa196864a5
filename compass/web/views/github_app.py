"""Connect GitHub: an admin's way to GitHub to make an App, on to installing it, and back."""

import json
from functools import partial
from typing import Any
from urllib.parse import urlencode, urlsplit

from csp.decorators import csp_update
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from compass.accounts.services import require_admin
from compass.accounts.sessions import signed_in
from compass.core.errors import CompassError, Unavailable
from compass.web import states
from compass.web.deferred import after_calling_out
from compass.web.forms import filled_in, success, success_at
from compass.web.github_callbacks import address, after_asking_github, callback, stopped
from compass.web.request import SignedInRequest
from compass.web.states import Details
from forge.github_app import registration, sign_in
from forge.github_app.schemas import NewApp, OAuthCredentials
from forge.models import Connection, GitHubApp, Service
from forge.providers import registry
from forge.setup import hosts

MAKE, INSTALL = "make", "install"


def card(request: SignedInRequest) -> dict[str, Any]:
    """The context of this flow's part of Settings > Connections."""
    provider = registry.code_hosts()[Service.GITHUB]
    connection = Connection.objects.filter(service=Service.GITHUB).first()
    api_url = connection.api_url if connection else provider.public_api_url
    is_elsewhere, connected = api_url != provider.public_api_url, sign_in.offered_by()
    return {
        "waiting": registration.waiting(),
        "connected": connected,
        "installation_page": connected and registration.installation_page(connected),
        "offers_address": is_elsewhere or bool(hosts.allowed_hosts()),
        "address": provider.web_url(api_url) if is_elsewhere else "",
        "gets_webhooks": registration.webhook_address(request.user, api_url) is not None,
        "callback_url": address(request, "web:github_signed_in"),
    }


@require_POST
@signed_in
def begin(request: SignedInRequest) -> HttpResponse:
    require_admin(request.user)
    new = NewApp.parse(filled_in(request.POST, "organisation", "address", "public"))
    registration.require_allowed(request.user, new.address)
    query = urlencode({"state": states.issue(request, MAKE, new.model_dump())})
    return HttpResponseClientRedirect(f"{reverse('web:github_manifest')}?{query}")


@csp_update({"form-action": ["https:", "http:"]})
@require_safe
@never_cache
@signed_in
def manifest(request: SignedInRequest) -> HttpResponse:
    """A manifest has to be posted by the browser, and this is the only page whose form may leave the site.

    Its policy names no host: browsers apply it to redirects too, and GitHub may lead on to a company's single sign-on.
    """
    if (details := states.peek(request, MAKE)) is None:
        return redirect("web:settings", "connections")
    signed_in_at = [address(request, "web:github_signed_in"), settings.BASE_URL + reverse("web:github_signed_in")]
    action, content = registration.form(
        request.user,
        NewApp.parse(details),
        request.GET["state"],
        home=address(request, "web:inbox"),
        made=address(request, "web:github_app_made"),
        installed=address(request, "web:github_app_installed"),
        signed_in=list(dict.fromkeys(signed_in_at)),
    )
    context = {"action": action, "host": urlsplit(action).netloc, "manifest": json.dumps(content)}
    return render(request, "web/github/manifest.html", context)


@callback(MAKE, "connections")
def made(request: SignedInRequest, details: Details) -> HttpResponse:
    if not (code := request.GET.get("code")):
        return redirect("web:settings", "connections")

    def refuse(error: CompassError) -> HttpResponse:
        if can_retry := isinstance(error, Unavailable):
            states.issue(request, MAKE, details, state=request.GET["state"])
        return stopped(request, error, "connections", can_retry=can_retry)

    collect = partial(registration.collect, request.user, NewApp.parse(details), code)
    return after_asking_github(request, collect, lambda app: redirect(_installation_page(request, app)), refuse)


@require_GET
@never_cache
@signed_in
def installed(request: SignedInRequest) -> HttpResponse:
    """GitHub also sends here, with no state, whoever approves an installation or changes its repositories."""
    details, waiting = states.take(request, INSTALL), registration.waiting()
    app = next((each for each in waiting if details and each.pk == details["app"]), None)
    if app is None or not request.user.is_admin:
        return redirect(_next_page(is_connected=request.user.is_admin and not waiting))
    connect = partial(registration.connect_if_ready, request.user, app)
    return after_calling_out(request, connect, lambda done: redirect(_next_page(is_connected=done)))


@require_POST
@signed_in
def change_waiting(request: SignedInRequest, app_id: int) -> HttpResponse:
    app = registration.access_waiting(request.user, app_id)
    if "install" in request.POST:
        return HttpResponseClientRedirect(_installation_page(request, app))
    if "discard" in request.POST:
        registration.discard(request.user, app)
        return success()

    def respond(is_connected: bool) -> HttpResponse:
        return success_at(_next_page(is_connected=True)) if is_connected else success("Checked just now.")

    return after_calling_out(request, partial(registration.connect_if_ready, request.user, app), respond)


@require_POST
@signed_in
def enable_sign_in(request: SignedInRequest) -> HttpResponse:
    require_admin(request.user)
    credentials = OAuthCredentials.parse(filled_in(request.POST, "client_id", "client_secret"))
    enable = partial(sign_in.enable, request.user, credentials)
    return after_calling_out(request, enable, lambda _: success("Saved. People can sign in under Forge accounts."))


def _installation_page(request: SignedInRequest, app: GitHubApp) -> str:
    return registration.installation_page(app, states.issue(request, INSTALL, {"app": app.pk}))


def _next_page(*, is_connected: bool) -> str:
    return reverse("web:settings", args=["repositories" if is_connected else "connections"])
