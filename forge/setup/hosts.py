"""Which addresses a tenant's admin may have the server call. Only the operator can add to them."""

from urllib.parse import urlsplit

from django.conf import settings

from compass.core.errors import FailedPrecondition
from compass.environment import Host
from forge.models import Connection, SeededAddress
from forge.providers import registry
from forge.providers.base import Provider

SETTING = "COMPASS_FORGE_HOSTS"


def require_allowed(provider: Provider, api_url: str) -> None:
    """Runs in a tenant scope. A connection may keep the address that it has, which was allowed when it was given."""
    if api_url == provider.public_api_url:
        return
    host = Host.parse(api_url)
    if any(allowed.covers(host) for allowed in allowed_hosts()):
        return
    if not Connection.objects.filter(service=provider.service, api_url=api_url).exists():
        name = urlsplit(api_url).netloc
        raise FailedPrecondition(
            f"Compass may not call {name} until whoever runs the server allows it, by adding it to {SETTING} and "
            f"starting Compass again. For example: {SETTING}={name} make run",
            "api_url",
        )


def allowed_hosts() -> list[Host]:
    """Those of the setting, and those at which the operator has connected this tenant by command."""
    seeded = SeededAddress.objects.exclude(api_url__in=[each.public_api_url for each in registry.PROVIDERS.values()])
    return [*settings.FORGE_HOSTS, *map(Host.parse, seeded.values_list("api_url", flat=True))]
