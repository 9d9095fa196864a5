"""Which links a forge may have Compass fetch, such as that of a job's log."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from django.conf import settings

from compass.core.tenancy import tenant_scope
from compass.environment import HOST_AND_PORT, Host
from forge.models import SeededAddress
from forge.providers.errors import PermanentError


def require_allowed(tenant_id: int, api_url: str, link: str) -> None:
    """An admin who chose a forge's address may also control that forge, and so where it points."""
    with tenant_scope(tenant_id):
        if SeededAddress.objects.filter(api_url=api_url).exists():
            return
    name = "a host that Compass cannot read"
    with suppress(ValueError):
        if re.fullmatch(HOST_AND_PORT, netloc := urlsplit(link).netloc):
            if any(each.covers(Host.parse(link)) for each in (Host.parse(api_url), *settings.FORGE_HOSTS)):
                return
            name = netloc
    raise PermanentError(f"The forge keeps this at {name}. Whoever runs the server must add it to COMPASS_FORGE_HOSTS.")
