"""Settings > Forge accounts: a person pastes a token of their own, or signs in with GitHub."""

import secrets
from functools import partial
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from compass.accounts.sessions import signed_in
from compass.core.errors import FailedPrecondition
from compass.core.fence import quoted
from compass.web import states
from compass.web.deferred import after_calling_out
from compass.web.forms import success
from compass.web.github_callbacks import address, after_asking_github, callback, stopped
from compass.web.request import SignedInRequest
from compass.web.states import Details
from forge import identities
from forge.github_app import sign_in
from forge.schemas import NewIdentity

SECTION, SIGN_IN = "forge-accounts", "sign_in"


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    return {"forge_accounts": identities.by_code_host(request.user), "github_app": sign_in.offered_by()}


@require_POST
@signed_in
def change_forge_identity(request: SignedInRequest, service: str) -> HttpResponse:
    if "remove" in request.POST:
        identities.remove(request.user, service)
        return success()
    save = partial(identities.save, request.user, service, NewIdentity.parse({"token": request.POST.get("token")}))
    return after_calling_out(request, save, lambda saved: success(f"Saved. You review and merge as {saved.login}."))


@require_POST
@signed_in
def sign_in_with_github(request: SignedInRequest) -> HttpResponse:
    app, then = sign_in.access_app(), request.POST.get("next", "")
    if not (then.startswith("/") and url_has_allowed_host_and_scheme(then, allowed_hosts=None)):
        then = reverse("web:settings", args=[SECTION])
    exchange = {"redirect_uri": address(request, "web:github_signed_in"), "verifier": secrets.token_urlsafe(48)}
    state = states.issue(request, SIGN_IN, {"app": app.pk, "exchange": exchange, "next": then})
    return HttpResponseClientRedirect(sign_in.consent_page(app, state=state, **exchange))


@callback(SIGN_IN, SECTION)
def signed_in_with_github(request: SignedInRequest, details: Details) -> HttpResponse:
    refuse = partial(stopped, request, section=SECTION)
    if request.GET.get("error") == "access_denied":  # The person pressed Cancel.
        return redirect(details["next"])
    if not (code := request.GET.get("code")):
        reason = request.GET.get("error_description") or request.GET.get("error", "")
        return refuse(FailedPrecondition(f"GitHub did not sign you in. It says: {quoted(reason[:200])}"))
    finish = partial(sign_in.finish, request.user, details["app"], code, **details["exchange"])
    return after_asking_github(request, finish, lambda _: redirect(details["next"]), refuse)
