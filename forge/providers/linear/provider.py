"""Linear's entry in the registry: its settings and its credentials."""

from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import urlsplit

from django.db.models import QuerySet

from compass.core.encryption import encrypt
from compass.core.tenancy import tenant_scope
from forge.models import Connection, Service
from forge.providers.base import SeedOption, TrackerProvider
from forge.providers.connections import CLIENTS_KEPT, decrypt_secret
from forge.providers.guide import ApplicationGuide, Guide
from forge.providers.linear.api import PUBLIC_API_URL, ApiKey, LinearApi, OAuthClient
from forge.providers.linear.client import Linear


class LinearProvider(TrackerProvider):
    service = Service.LINEAR
    public_api_url = PUBLIC_API_URL
    token_variable = "COMPASS_LINEAR_API_KEY"
    app_variables = ("COMPASS_LINEAR_CLIENT_ID", "COMPASS_LINEAR_CLIENT_SECRET")
    seed_option = SeedOption("--linear-teams", "COMPASS_FORGE_LINEAR_TEAMS", "ENG,OPS")
    signature_header = "Linear-Signature"
    hides_html_comments = False
    accepts_client_ids = True
    guide = Guide(
        purpose="Issues such as ENG-12, with their titles and statuses.",
        token_label="API key",
        token_phrase="an API key",
        token_help="Make a personal API key under Settings, Security & access. It needs Read, and Write if agents are "
        "to change issues or comment. What they post appears under your name.",
        token_url="https://linear.app/settings/account/security",
        address_help="It ends in /graphql.",
        application=ApplicationGuide(
            name="an OAuth application",
            help="Make one under Settings, API, with client credentials turned on. It posts under its own name, and "
            "sees public teams.",
            id_label="Client ID",
            secret_label="Client secret",
        ),
        webhook_help="In Linear, under Settings, API, add a webhook for Issues with this address. Then paste its "
        "signing secret here.",
        makes_webhook_secret=True,
    )

    def tidy_address(self, api_url: str) -> str:
        address = urlsplit(api_url)
        if address.netloc in ("linear.app", "api.linear.app"):
            return self.public_api_url
        return api_url if address.path else f"{api_url}/graphql"

    def client(self, tenant_id: int, connection: Connection) -> Linear:
        return _client(tenant_id, connection.api_url, connection.client_id, connection.secret)


@lru_cache(CLIENTS_KEPT)
def _client(tenant_id: int, api_url: str, client_id: str, encrypted: str) -> Linear:
    secret, tokens = decrypt_secret(encrypted), _StoredToken(tenant_id, encrypted)
    return Linear(LinearApi(api_url, OAuthClient(client_id, secret, tokens) if client_id else ApiKey(secret)))


@dataclass(frozen=True)
class _StoredToken:
    """Keeps the access token beside the secret that minted it, so that an old token cannot hide a wrong new secret."""

    tenant_id: int
    encrypted_secret: str = field(repr=False)

    def load(self) -> str:
        with tenant_scope(self.tenant_id):
            token = self._connection().values_list("access_token", flat=True).first()
        return decrypt_secret(token) if token else ""

    def save(self, token: str) -> None:
        with tenant_scope(self.tenant_id):
            self._connection().update(access_token=encrypt(token))

    def _connection(self) -> QuerySet[Connection]:
        return Connection.objects.filter(service=Service.LINEAR, secret=self.encrypted_secret)
