"""The door that every webhook comes through. Nothing is decoded or stored before its signature is checked."""

import hashlib
import hmac
import json
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from compass.core.encryption import decrypt
from compass.core.errors import InvalidArgument, MethodNotAllowed, Unauthenticated, explain
from compass.core.models import Tenant
from compass.core.responses import JsonReply
from compass.core.tenancy import tenant_scope
from forge.models import Connection, Service
from forge.services import health

Handler = Callable[[HttpRequest], None]


def receiver(
    service: Service, *, signature_header: str, prefix: str = ""
) -> Callable[[Handler], Callable[[HttpRequest, str], HttpResponse]]:
    """Makes a view of `handler(request)`, which runs in the tenant's transaction and must call no forge."""
    # One answer for all, so that a stranger learns nothing of which tenants exist.
    refusal = f"{signature_header} does not match the webhook secret of this tenant's {service.label} connection."

    def decorate(handler: Handler) -> Callable[[HttpRequest, str], HttpResponse]:
        def accept(request: HttpRequest, slug: str) -> None:
            if request.method != "POST":
                raise MethodNotAllowed("This route takes POST.")
            if (tenant := Tenant.objects.filter(slug=slug.lower()).first()) is None:
                raise Unauthenticated(refusal)
            with tenant_scope(tenant.pk):
                connection = Connection.objects.filter(service=service).exclude(webhook_secret="").first()
                given = request.headers.get(signature_header, "")
                if connection is None or not is_signed(request.body, decrypt(connection.webhook_secret), given, prefix):
                    raise Unauthenticated(refusal)
                handler(request)
                health.heard_from(connection)

        @csrf_exempt
        def view(request: HttpRequest, tenant: str) -> HttpResponse:
            try:
                accept(request, tenant)
            except Exception as exception:
                return JsonReply(explain(exception))
            return JsonReply("{}")

        return view

    return decorate


def is_signed(body: bytes, secret: str, signature: str, prefix: str = "") -> bool:
    expected = prefix + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return signature.isascii() and hmac.compare_digest(expected, signature)


def decode(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise InvalidArgument("The body is not valid JSON.") from None
