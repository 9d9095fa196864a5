"""The view behind every forge's webhook. Nothing is decoded or stored before its signature is checked."""

import hashlib
import hmac
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.views.decorators.csrf import csrf_exempt

from compass.core.encryption import decrypt
from compass.core.errors import MethodNotAllowed, Unauthenticated, explain
from compass.core.models import Tenant
from compass.core.responses import JsonReply
from compass.core.tenancy import tenant_scope
from forge.models import Connection
from forge.providers import registry
from forge.providers.base import TrackerProvider
from forge.services import health

Handler = Callable[[HttpRequest], None]


def route(service: str, handler: Handler) -> URLPattern:
    """Returns the forge's route. `handler` gets each signed request in the tenant's transaction, and calls no forge."""
    arguments = {"provider": registry.forges()[service], "handler": handler}
    return path(f"webhooks/{service}/<slug:tenant>", receive, arguments, name=f"webhook-{service}")


def address(connection: Connection, tenant: Tenant) -> str:
    """Returns the address to enter in the forge's webhook settings."""
    return settings.BASE_URL + reverse(f"webhook-{connection.service}", args=[tenant.slug])


@csrf_exempt
def receive(request: HttpRequest, tenant: str, provider: TrackerProvider, handler: Handler) -> HttpResponse:
    try:
        _accept(request, tenant, provider, handler)
    except Exception as exception:
        return JsonReply(explain(exception))
    return JsonReply("{}")


def _accept(request: HttpRequest, slug: str, provider: TrackerProvider, handler: Handler) -> None:
    if request.method != "POST":
        raise MethodNotAllowed("This route takes POST.")
    # The same answer for an unknown tenant, so that a stranger cannot learn which exist.
    header, label = provider.signature_header, provider.service.label
    refusal = Unauthenticated(f"{header} does not match the webhook secret of this tenant's {label} connection.")
    if (tenant := Tenant.objects.filter(slug=slug.lower()).first()) is None:
        raise refusal
    with tenant_scope(tenant.pk):
        if (
            connection := Connection.objects.filter(service=provider.service).exclude(webhook_secret="").first()
        ) is None:
            raise refusal
        secret, signature = decrypt(connection.webhook_secret), request.headers.get(header, "")
        if not is_signed(request.body, secret, signature, provider.signature_prefix):
            raise refusal
        handler(request)
        health.record_webhook(connection)


def is_signed(body: bytes, secret: str, signature: str, prefix: str = "") -> bool:
    expected = prefix + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return signature.isascii() and hmac.compare_digest(expected, signature)
