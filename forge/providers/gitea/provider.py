"""Gitea's entry in the registry: its settings, its credentials and its addresses."""

import re
from collections.abc import Mapping
from functools import lru_cache

from forge.models import Connection, Service
from forge.providers.base import CodeHostProvider, SeedOption
from forge.providers.connections import CLIENTS_KEPT, decrypt_secret
from forge.providers.gitea import account, webhooks
from forge.providers.gitea.api import GiteaApi, site_url
from forge.providers.gitea.client import NO_GIT_TOKENS, Gitea
from forge.providers.guide import Guide
from forge.providers.types import WebhookSubject


class GiteaProvider(CodeHostProvider):
    service = Service.GITEA
    token_variable = "COMPASS_GITEA_TOKEN"
    seed_option = SeedOption("--gitea-repos", "COMPASS_GITEA_REPOS", "a/b,c/d")
    signature_header = "X-Gitea-Signature"
    pull_request_path = "pulls"
    new_token_path = "user/settings/applications"
    personal_permissions = "the scopes write:repository and read:user"
    guide = Guide(
        purpose="Pull requests, checks, reviews and issues, on your own Gitea or Forgejo.",
        token_help="Make an account for Compass, and add it to each repository as an administrator. As that account, "
        f"generate a token under Settings, Applications, with {account.SCOPES}.",
        address_label="Address",
        address_help="It is the address of the site's front page, and must work for the server and for browsers.",
        webhook_help="In the settings of a repository or its organisation, add a webhook of the type Gitea with this "
        "address, the same secret and All Events. If Compass is on a private network, add its host to "
        "ALLOWED_HOST_LIST under [webhook] in Gitea's app.ini.",
    )

    @property
    def api_url_variable(self) -> str:
        return "COMPASS_GITEA_URL"

    def client(self, tenant_id: int, connection: Connection) -> Gitea:
        return _client(connection.api_url, connection.secret)

    def tidy_address(self, api_url: str) -> str:
        """Also takes the pages that a person is likely to have open: the token's, and the API's description."""
        return re.sub(r"(?<!/)/(api/(v1|swagger)|user/settings|explore/repos)(/.*)?$", "", api_url)

    def web_url(self, api_url: str) -> str:
        return site_url(api_url)

    def why_no_git_tokens(self, connection: Connection | None) -> str:
        return NO_GIT_TOKENS

    def parse_webhook(self, headers: Mapping[str, str], body: bytes) -> WebhookSubject | None:
        return webhooks.parse(headers.get("X-Gitea-Event", ""), body)


@lru_cache(CLIENTS_KEPT)
def _client(url: str, encrypted_token: str) -> Gitea:
    return Gitea(GiteaApi(url, decrypt_secret(encrypted_token)))
