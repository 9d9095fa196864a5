"""Signing in through the operator's OpenID Connect provider, joining by it, and linking it to an account.

An attempt takes three requests. One stores its challenge in the session and leads to the provider. The callback redeems
the code, in the network pool and so after the middleware has sent its cookies. `finish` can then sign the person in.
"""

from collections.abc import Callable
from datetime import timedelta
from typing import Literal, cast

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from pydantic import AwareDatetime, BaseModel

from compass.accounts import invitations, sessions, throttling
from compass.accounts.oidc import identities, provider
from compass.accounts.oidc.claims import Claims
from compass.accounts.sessions import signed_in
from compass.core.errors import CompassError, NotFound, Unauthenticated
from compass.core.models import Tenant
from compass.core.responses import DeferredResponse
from compass.core.tenancy import tenant_scope
from compass.core.threads import run_in_network_pool
from compass.inbox import destinations
from compass.web import states
from compass.web.failures import failure
from compass.web.forms import success, success_at
from compass.web.request import SignedInRequest, own_origin
from compass.web.views.sign_in import go_on

ATTEMPT_LIFE = timedelta(minutes=20)
ATTEMPTS_A_MINUTE = 120
"""From one address, which a whole office may share."""

_BEGUN, _ANSWERED = "oidc", "oidc_answered"
_STALE = "This sign-in has been used, has expired, or was begun in another browser. Begin again."


Purpose = Literal["sign_in", "invitation", "link"]


class Attempt(BaseModel):
    challenge: provider.Challenge
    purpose: Purpose
    target: int = 0
    """The invitation to accept, or the user to link."""
    next: str = ""
    expires_at: AwareDatetime
    claims: Claims | None = None


@require_GET
@never_cache
def begin(request: HttpRequest) -> HttpResponse:
    """A link leads here, because the policy `form-action` forbids a form's redirect to another site."""
    return _begin(request, HttpResponseRedirect, "sign_in")


@require_GET
@never_cache
def begin_with_invitation(request: HttpRequest, key: str) -> HttpResponse:
    with tenant_scope(_tenant().pk):
        invitation = invitations.named_by(key)
    return _begin(request, HttpResponseRedirect, "invitation", invitation.pk)


@require_POST
@signed_in
def change_link(request: SignedInRequest) -> HttpResponse:
    if not identities.is_offered_to(request.user):
        raise NotFound("Your tenant has no single sign-on.")
    if "unlink" in request.POST:
        identities.unlink(request.user)
        return success()
    return _begin(request, success_at, "link", request.user.pk)


@require_GET
@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    stored = states.take(request, _BEGUN)
    if "error" in request.GET:
        raise Unauthenticated(f"The provider did not sign you in: {provider.error_name(request.GET['error'])}.")
    attempt = _unexpired(stored)
    if attempt.purpose != "link":
        _cycle_key(request)  # Whoever holds the key when the claims arrive is signed in.

    def redeem() -> HttpResponse:
        attempt.claims = provider.redeem(attempt.challenge, request.GET.get("code", ""))
        request.session[_ANSWERED] = attempt.model_dump(mode="json")
        request.session.save()
        return redirect("web:oidc_finish")

    return _calling_the_provider(request, redeem)


@require_http_methods(["GET", "POST"])
@never_cache
def finish(request: HttpRequest) -> HttpResponse:
    attempt = _unexpired(request.session.pop(_ANSWERED, None))
    claims = attempt.claims
    assert claims is not None
    with tenant_scope(_tenant().pk):
        if attempt.purpose == "link":
            if request.user.pk != attempt.target:
                raise Unauthenticated(_STALE)
            identities.link(request.user, claims)
            return redirect("web:settings", "password")
        if attempt.purpose == "invitation":
            user = identities.accept_invitation(attempt.target, claims)
        elif known := identities.find(claims):
            user = known
        else:
            new = identities.newcomer(claims)
            if request.method == "GET" and (namesake := identities.namesake(claims)):
                request.session[_ANSWERED] = attempt.model_dump(mode="json")
                return render(request, "web/namesake.html", {"namesake": namesake, "new": new, "email": claims.email})
            user = identities.join(claims)
        sessions.sign_in(request, user)
    return go_on(attempt.next)


def _begin(
    request: HttpRequest, lead_to: Callable[[str], HttpResponse], purpose: Purpose, target: int = 0
) -> HttpResponse:
    throttling.count_call(f"single sign-on {request.META.get('REMOTE_ADDR')}", ATTEMPTS_A_MINUTE)
    _tenant()
    challenge = provider.Challenge(redirect_uri=provider.callback_url(own_origin(request)))
    attempt = Attempt(
        challenge=challenge,
        purpose=purpose,
        target=target,
        next=request.GET.get("next", ""),
        expires_at=timezone.now() + ATTEMPT_LIFE,
    )
    if sessions.tenant_of(request.session) is None:
        request.session.set_expiry(int(ATTEMPT_LIFE.total_seconds()))  # Or each crawler's would be kept for months.
    states.issue(request, _BEGUN, attempt.model_dump(mode="json"), state=challenge.state)
    return _calling_the_provider(request, lambda: lead_to(provider.authorization_url(challenge)))


def _cycle_key(request: HttpRequest) -> None:
    """Someone who is signed in already keeps this browser's notifications."""
    old_key = request.session.session_key or ""
    request.session.cycle_key()
    if tenant_id := sessions.tenant_of(request.session):
        with tenant_scope(tenant_id):
            destinations.follow_session(old_key, request.session.session_key or "")


def _calling_the_provider(request: HttpRequest, work: Callable[[], HttpResponse]) -> HttpResponse:
    """Runs `work` outside any transaction, in threads that a provider which hangs may fill."""

    async def respond() -> HttpResponse:
        try:
            return await run_in_network_pool(work)
        except CompassError as error:
            return failure(request, error)

    return cast("HttpResponse", DeferredResponse(respond))


def _unexpired(stored: object) -> Attempt:
    if stored and (attempt := Attempt.model_validate(stored)).expires_at > timezone.now():
        return attempt
    raise Unauthenticated(_STALE)


def _tenant() -> Tenant:
    if not settings.OIDC_ISSUER:
        raise NotFound("This server has no single sign-on.")
    return identities.tenant()
