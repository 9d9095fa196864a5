"""Settings > Connections. A tenant admin changes them there, and anyone else sees their health."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from compass.accounts.services import require_admin
from compass.accounts.sessions import signed_in
from compass.core.errors import InvalidArgument
from compass.ops.doctor import forges as doctor
from compass.ops.doctor.findings import Finding, Verdict, warn
from compass.web.deferred import after_calling_out
from compass.web.forms import filled_in, shown_once, success
from compass.web.request import SignedInRequest
from compass.web.views import github_app
from forge import grants
from forge.models import Connection, Subscription
from forge.providers import registry
from forge.providers.base import Provider
from forge.setup import connections, hosts, selectors
from forge.setup.schemas import ConnectionOut, Credentials

SECONDS_TO_EXAMINE = 20
_FIELDS = ("token", "app_id", "private_key", "client_id", "client_secret", "api_url")


@dataclass(frozen=True)
class Card:
    provider: Provider
    connection: ConnectionOut | None
    version: str
    """Changes with the credentials, so that the parts which use them are read again."""
    subscriptions: list[Subscription]

    @property
    def is_forge(self) -> bool:
        return self.provider.service in registry.forges()

    @property
    def subjects(self) -> str:
        return "repositories" if self.provider.service in registry.code_hosts() else "teams"

    @property
    def api_url(self) -> str:
        return self.connection.api_url if self.connection else self.provider.public_api_url

    @property
    def is_public(self) -> bool:
        return bool(self.api_url) and self.api_url == self.provider.public_api_url

    @property
    def failing(self) -> list[Subscription]:
        return [each for each in self.subscriptions if each.is_failing]


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    if not request.user.is_admin:
        return {
            "connections": Connection.objects.order_by("service"),
            "subscriptions": list(grants.readable(request.user, Subscription.objects.order_by("repo"))),
        }
    stored = {each.service: each for each in selectors.connections(request.user)}
    subscriptions = selectors.subscriptions(request.user)
    cards = [
        Card(
            provider,
            selectors.describe_connection(stored[service]) if service in stored else None,
            version_of(stored[service]) if service in stored else "",
            [each for each in subscriptions if each.service == service],
        )
        for service, provider in registry.PROVIDERS.items()
    ]
    return {
        "cards": cards,
        "hosts_setting": hosts.SETTING,
        "allows_own_hosts": bool(hosts.allowed_hosts()),
        "public_url": settings.PUBLIC_URL,
        "github_app": github_app.card(request),
    }


def version_of(connection: Connection) -> str:
    return hashlib.sha256(f"{connection.secret} {connection.webhook_secret}".encode()).hexdigest()[:8]


@require_safe
@never_cache
@signed_in
def standing(request: SignedInRequest, service: str) -> HttpResponse:
    connection = selectors.access_connection(request.user, selectors.service_named(service))
    return after_calling_out(
        request,
        lambda: connections.check(connection),
        lambda checked: render(request, "web/settings/partials/standing.html", {"checked": checked}),
    )


@require_safe
@never_cache
@signed_in
def findings(request: SignedInRequest, service: str) -> HttpResponse:
    connection = selectors.access_connection(request.user, selectors.service_named(service))
    return after_calling_out(
        request,
        lambda: _examine(connection),
        lambda found: render(request, "web/settings/partials/findings.html", {"findings": found}),
    )


def _examine(connection: Connection) -> list[Finding]:
    """The worst come first."""
    give_up_at, found = time.monotonic() + SECONDS_TO_EXAMINE, []
    for finding in doctor.examine_connection(connection.tenant, connection):
        found.append(finding)
        if time.monotonic() > give_up_at:
            found.append(warn("The rest", "There was no time to try it here.", "`compass doctor` tries everything."))
            break
    return sorted(found, key=lambda each: -list(Verdict).index(each.verdict))


@require_POST
@signed_in
def connect(request: SignedInRequest, service: str) -> HttpResponse:
    require_admin(request.user)
    change = Credentials.parse(filled_in(request.POST, *_FIELDS)).change_to(selectors.service_named(service))
    return after_calling_out(request, lambda: connections.connect(request.user, change), lambda _: success())


@require_POST
@signed_in
def disconnect(request: SignedInRequest, service: str) -> HttpResponse:
    connections.disconnect(request.user, selectors.service_named(service))
    return success()


@require_POST
@signed_in
def set_webhook_secret(request: SignedInRequest, service: str) -> HttpResponse:
    named = selectors.service_named(service)
    selectors.access_connection(request.user, named)
    made = secrets.token_hex(24) if "make" in request.POST else ""
    secret = made or request.POST.get("webhook_secret", "").strip()
    if "forget" in request.POST:
        secret = ""
    elif not secret:
        raise InvalidArgument("Paste the webhook's secret.", "webhook_secret")
    connections.set_webhook_secret(request.user, Credentials.parse({"webhook_secret": secret}).change_to(named))
    return shown_once("The webhook secret", made) if made else success("Saved." if secret else "Forgotten.")
