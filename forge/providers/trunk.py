"""Trunk's credentials. It is a merge queue and not a forge, so its client is in `merge_queue.providers.trunk`."""

from urllib.parse import urlsplit

from forge.models import Connection, Service
from forge.providers.base import Provider
from forge.providers.connections import decrypt_secret
from forge.providers.errors import PermanentError
from forge.providers.guide import Guide
from forge.providers.http import ApiRequest, Caller, Transport
from forge.providers.types import Standing

NO_SUCH_PULL_REQUEST = {
    "repo": {"host": "github.com", "owner": "compass", "name": "token-check"},
    "targetBranch": "main",
    "pr": {"number": 1},
}


class TrunkTransport(Transport):
    service = "Trunk"


class TrunkProvider(Provider):
    service = Service.TRUNK
    public_api_url = "https://api.trunk.io/v1"
    token_variable = "COMPASS_TRUNK_TOKEN"
    guide = Guide(
        purpose="Where a GitHub pull request stands in Trunk's merge queue.",
        token_label="API token",
        token_phrase="an API token",
        token_help="Use your organisation's API token, from its settings in Trunk. Compass only reads with it.",
        token_url="https://app.trunk.io",
        address_help="It ends in /v1.",
    )

    def tidy_address(self, api_url: str) -> str:
        return api_url if urlsplit(api_url).path else f"{api_url}/v1"

    def standing(self, tenant_id: int, connection: Connection) -> Standing:
        """Trunk has no route about the caller. It checks the token first, so "not found" means that it accepts it."""
        transport = TrunkTransport(connection.api_url)
        call = ApiRequest("POST", f"{transport.api_url}/getSubmittedPullRequest", json=NO_SUCH_PULL_REQUEST)
        try:
            transport.request(call, Caller({"x-api-token": decrypt_secret(connection.secret)}))
        except PermanentError as refusal:
            if refusal.status != 404 or "<html" in str(refusal).lower():  # Its own errors are plain text.
                raise
        return Standing("")
