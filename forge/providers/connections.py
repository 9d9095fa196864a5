"""Loads a tenant's stored credentials for a provider."""

from compass.core.encryption import decrypt
from compass.core.errors import FailedPrecondition
from compass.core.tenancy import tenant_scope
from forge.models import Connection, Service
from forge.providers.errors import PermanentError

CLIENTS_KEPT = 256
"""How many clients a process caches for each provider."""


def stored(tenant_id: int, service: Service) -> Connection:
    with tenant_scope(tenant_id):
        if connection := Connection.objects.filter(service=service).first():
            return connection
    raise PermanentError(f"There is no {service.label} connection.")


def decrypt_secret(encrypted: str) -> str:
    try:
        return decrypt(encrypted)
    except FailedPrecondition:
        raise PermanentError("The connection was stored under another secret key. Enter its secret again.") from None
