"""Turns a stored connection into a client. A process keeps each one, with its tokens and its rate-limit pauses."""

from dataclasses import dataclass, field
from functools import lru_cache

from django.db.models import QuerySet

from compass.core.encryption import decrypt, encrypt
from compass.core.errors import FailedPrecondition
from compass.core.tenancy import tenant_scope
from forge.clients.failures import PermanentError
from forge.clients.github import AppKey, GitHub, GitHubApi, PersonalToken
from forge.clients.linear import ApiKey, Linear, LinearApi, OAuthClient
from forge.models import Connection, Service

CLIENTS_KEPT = 256


def stored(tenant_id: int, service: Service) -> Connection:
    with tenant_scope(tenant_id):
        if connection := Connection.objects.filter(service=service).first():
            return connection
    raise PermanentError(f"There is no {service.label} connection.")


def github(tenant_id: int, draft: Connection | None = None) -> GitHub:
    connection = draft or stored(tenant_id, Service.GITHUB)
    return _github(connection.api_url, connection.client_id, connection.secret)


def linear(tenant_id: int, draft: Connection | None = None) -> Linear:
    connection = draft or stored(tenant_id, Service.LINEAR)
    return _linear(tenant_id, connection.api_url, connection.client_id, connection.secret)


def reveal(encrypted: str) -> str:
    try:
        return decrypt(encrypted)
    except FailedPrecondition:
        raise PermanentError("The connection was stored under another secret key. Enter its secret again.") from None


@lru_cache(CLIENTS_KEPT)
def _github(api_url: str, app_id: str, encrypted: str) -> GitHub:
    secret = reveal(encrypted)
    return GitHub(GitHubApi(api_url, AppKey(app_id, secret) if app_id else PersonalToken(secret)))


@lru_cache(CLIENTS_KEPT)
def _linear(tenant_id: int, api_url: str, client_id: str, encrypted: str) -> Linear:
    secret, tokens = reveal(encrypted), _StoredToken(tenant_id, encrypted)
    return Linear(LinearApi(api_url, OAuthClient(client_id, secret, tokens) if client_id else ApiKey(secret)))


@dataclass(frozen=True)
class _StoredToken:
    """Tied to one secret, so that a token minted with the last one cannot vouch for a wrong new one."""

    tenant_id: int
    encrypted_secret: str = field(repr=False)

    def load(self) -> str:
        with tenant_scope(self.tenant_id):
            token = self._connection().values_list("access_token", flat=True).first()
        return reveal(token) if token else ""

    def save(self, token: str) -> None:
        with tenant_scope(self.tenant_id):
            self._connection().update(access_token=encrypt(token))

    def _connection(self) -> QuerySet[Connection]:
        return Connection.objects.filter(service=Service.LINEAR, secret=self.encrypted_secret)
