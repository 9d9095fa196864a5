"""The sections of Settings, and their actions."""

from datetime import timedelta
from typing import Any

from django.contrib.auth import update_session_auth_hash
from django.db.models import Count, Q
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from compass.accounts import selectors, services, teammates, tokens
from compass.accounts.models import DORMANT, IN_USE, Account, Token
from compass.accounts.schemas import AgentChange, NewAgent, tidy_handle
from compass.accounts.sessions import signed_in
from compass.core.celery import enqueue
from compass.core.errors import NotFound
from compass.inbox import notifications, tasks
from compass.inbox.schemas import NewDestination
from compass.web.forms import filled_in, success
from compass.web.layout import Layout
from compass.web.request import SignedInRequest
from compass.web.views import cost
from forge import grants, identities
from forge.models import Connection, Subscription
from mirroring import selectors as mirroring
from mirroring.models import Mode

SECTIONS = {
    "mirroring": "Issue mirroring",
    "connections": "Connections",
    "forge-accounts": "Forge accounts",
    "agents": "My agents",
    "teammates": "Teammates",
    "cost": "Cost",
    "tokens": "My tokens",
    "notifications": "Notifications",
    "password": "Password",
}
RETIRED_LISTED_FOR = timedelta(minutes=10)
MOST_OLD_AGENTS = 100


@require_safe
@never_cache
@signed_in
def show_section(request: SignedInRequest, section: str = "mirroring") -> HttpResponse:
    if section not in SECTIONS:
        raise NotFound("There is no such page of settings.")
    context = {
        "layout": Layout.for_user(request.user),
        "sections": SECTIONS.items(),
        "section": section,
        "heading": SECTIONS[section],
        # These are lazy, so that a section runs only its own queries.
        "modes": lambda: mirroring.settings(request.user).results,
        "mode_names": list(Mode),
        "connections": Connection.objects.order_by("service"),
        "subscriptions": lambda: _subscriptions(request.user),
        "forge_accounts": lambda: identities.by_code_host(request.user),
        "team": lambda: teammates.describe(request.user),
        "spent": lambda: cost.settings_section(request),
        "agents": lambda: _agents(request.user, request.GET),
        "tokens": tokens.usable().filter(account=request.user).exclude(kind=Token.Kind.SIGN_IN).order_by("-created_at"),
        "destinations": request.user.destinations.order_by("pk"),
    }
    return render(request, f"web/settings/{section}.html", context)


def _agents(user: Account, address: QueryDict) -> dict[str, Any]:
    """Lists those in use, unless the person searches or asks for the old ones. One just retired keeps its place."""
    wanted = tidy_handle(address.get("agent", ""))
    listed = user.agents.order_by("handle")
    if wanted:
        listed = listed.filter(Q(handle__contains=wanted) | Q(display_name__icontains=wanted))
    elif "old" not in address:
        listed = listed.filter(IN_USE | Q(retired_at__gt=timezone.now() - RETIRED_LISTED_FOR))
    narrowed = bool(wanted) or "old" in address
    shown = list(listed[: MOST_OLD_AGENTS + 1] if narrowed else listed)
    counts = user.agents.aggregate(dormant=Count("pk", filter=DORMANT), retired=Count("retired_at"))
    cut = narrowed and len(shown) > MOST_OLD_AGENTS
    return {"shown": shown[:-1] if cut else shown, "cut": cut, "narrowed": narrowed, **counts}


def _subscriptions(user: Account) -> list[Subscription]:
    return list(grants.readable(user, Subscription.objects.order_by("repo")))


@require_POST
@signed_in
def create_agent(request: SignedInRequest) -> HttpResponse:
    agent = services.create_agent(request.user, NewAgent.parse(filled_in(request.POST, "handle", "display_name")))
    return _shown_once(f"The token of @{agent}", tokens.issue(agent))


@require_POST
@signed_in
def change_agent(request: SignedInRequest, handle: str) -> HttpResponse:
    agent = selectors.access_own_agent(request.user, handle)
    if "rotate" in request.POST:
        return _shown_once(f"The new token of @{agent}", services.rotate_token(agent))
    services.change_agent(agent, AgentChange.parse(filled_in(request.POST, "retired")))
    return success()


@require_POST
@signed_in
def create_token(request: SignedInRequest) -> HttpResponse:
    if "enrolment" in request.POST:
        return _shown_once("Your enrolment key", tokens.issue(request.user, Token.Kind.ENROLMENT))
    return _shown_once("Your API token", tokens.issue(request.user))


@require_POST
@signed_in
def revoke_token(request: SignedInRequest, token_id: int) -> HttpResponse:
    token = request.user.tokens.filter(pk=token_id)
    if not token.exists():
        raise NotFound("You have no such token.")
    tokens.revoke(token)
    return success()


@require_POST
@signed_in
def add_destination(request: SignedInRequest) -> HttpResponse:
    notifications.add_destination(request.user, NewDestination.parse(filled_in(request.POST, "url")))
    return success()


@require_POST
@signed_in
def change_destination(request: SignedInRequest, destination_id: int) -> HttpResponse:
    if "remove" in request.POST:
        notifications.remove_destination(request.user, destination_id)
    else:
        destination = notifications.access_destination(request.user, destination_id)
        enqueue(tasks.send_test, destination.tenant_id, destination.pk)
    return success()


@require_POST
@signed_in
def set_password(request: SignedInRequest) -> HttpResponse:
    services.set_password(request.user, request.POST.get("password", ""))
    update_session_auth_hash(request, request.user)
    return success("Saved. Your other sessions have ended.")


def _shown_once(what: str, secret: str) -> HttpResponse:
    return success(render_to_string("web/partials/secret.html", {"what": what, "secret": secret}))
