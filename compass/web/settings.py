from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from compass.accounts import selectors, services, tokens
from compass.accounts.models import Account, Token
from compass.accounts.schemas import AgentChange, NewAgent
from compass.core.celery import enqueue
from compass.core.errors import NotFound
from compass.inbox import notifications, tasks
from compass.inbox.schemas import NewDestination
from compass.web import pages
from compass.web.frame import Frame
from forge import grants
from forge.models import Connection, Subscription
from mirroring import selectors as mirroring
from mirroring.models import Mode

SECTIONS = {
    "mirroring": "Issue mirroring",
    "connections": "Connections",
    "agents": "My agents",
    "tokens": "My tokens",
    "notifications": "Notifications",
    "password": "Password",
}


@pages.page
def page(request: HttpRequest, user: Account, section: str = "mirroring") -> HttpResponse:
    if section not in SECTIONS:
        raise NotFound("There is no such page of settings.")
    context = {
        "frame": Frame.of(user),
        "sections": SECTIONS.items(),
        "section": section,
        "heading": SECTIONS[section],
        # Each is read only if its section's template asks for it.
        "modes": lambda: mirroring.settings(user).results,
        "mode_names": list(Mode),
        "connections": Connection.objects.order_by("service"),
        "subscriptions": lambda: _subscriptions(user),
        "agents": user.agents.order_by("-retired_at", "handle"),
        "tokens": tokens.usable().filter(account=user).exclude(kind=Token.Kind.SIGN_IN).order_by("-created_at"),
        "destinations": user.destinations.order_by("pk"),
    }
    return pages.show(request, f"settings/{section}", context)


def _subscriptions(user: Account) -> list[Subscription]:
    reach = grants.reach(user)
    return [each for each in Subscription.objects.order_by("repo") if reach.allows(each.repo)]


@pages.action
def create_agent(request: HttpRequest, user: Account) -> str:
    agent = services.create_agent(user, NewAgent.parse(pages.fields(request, "handle", "display_name")))
    return _shown_once(f"The token of @{agent}", tokens.issue(agent))


@pages.action
def change_agent(request: HttpRequest, user: Account, handle: str) -> str | None:
    agent = selectors.access_own_agent(user, handle)
    if "rotate" in request.POST:
        return _shown_once(f"The new token of @{agent}", services.rotate_token(agent))
    services.change_agent(agent, AgentChange.parse(pages.fields(request, "retired")))
    return None


@pages.action
def create_token(request: HttpRequest, user: Account) -> str:
    if "enrolment" in request.POST:
        return _shown_once("Your enrolment key", tokens.issue(user, Token.Kind.ENROLMENT))
    return _shown_once("Your API token", tokens.issue(user))


@pages.action
def revoke_token(request: HttpRequest, user: Account, token_id: int) -> None:
    tokens.revoke(user.tokens.filter(pk=token_id))


@pages.action
def add_destination(request: HttpRequest, user: Account) -> None:
    notifications.add_destination(user, NewDestination.parse(pages.fields(request, "url")))


@pages.action
def change_destination(request: HttpRequest, user: Account, destination_id: int) -> None:
    if "remove" in request.POST:
        notifications.remove_destination(user, destination_id)
    else:
        enqueue(tasks.send_test, user.tenant_id, notifications.access_destination(user, destination_id).pk)


@pages.action
def set_password(request: HttpRequest, user: Account) -> str:
    services.set_password(user, request.POST.get("password", ""))
    update_session_auth_hash(request, user)
    return "Saved. Your other sessions have ended."


def _shown_once(what: str, secret: str) -> str:
    return render_to_string("web/parts/secret.html", {"what": what, "secret": secret})
