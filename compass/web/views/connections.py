"""Settings > Connections."""

from typing import Any

from compass.web.request import SignedInRequest
from forge import grants
from forge.models import Connection, Subscription


def settings_section(request: SignedInRequest) -> dict[str, Any]:
    return {
        "connections": Connection.objects.order_by("service"),
        "subscriptions": list(grants.readable(request.user, Subscription.objects.order_by("repo"))),
    }
