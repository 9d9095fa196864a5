"""GitHub's entry in the registry: its settings, its credentials and its addresses."""

from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from urllib.parse import urlsplit

from compass.core.errors import InvalidArgument
from forge.models import Connection, Service
from forge.providers import downloads
from forge.providers.base import CodeHostProvider, SeedOption
from forge.providers.connections import CLIENTS_KEPT, decrypt_secret
from forge.providers.errors import PermanentError
from forge.providers.github import transport, webhooks
from forge.providers.github.api import GitHubApi
from forge.providers.github.auth import AppKey, PersonalToken
from forge.providers.github.client import GitHub
from forge.providers.guide import ApplicationGuide, Guide
from forge.providers.types import WebhookSubject

KEY_VARIABLE = "COMPASS_GITHUB_PRIVATE_KEY_FILE"


class GitHubProvider(CodeHostProvider):
    service = Service.GITHUB
    public_api_url = transport.PUBLIC_API_URL
    token_variable = "COMPASS_GITHUB_TOKEN"
    app_variables = ("COMPASS_GITHUB_APP_ID", KEY_VARIABLE)
    seed_option = SeedOption("--github-repos", "COMPASS_FORGE_REPOS", "a/b,c/d")
    signature_header = "X-Hub-Signature-256"
    signature_prefix = "sha256="
    pull_request_path = "pull"
    new_token_path = "settings/personal-access-tokens/new"
    personal_permissions = "Pull requests: write and Contents: write"
    guide = Guide(
        purpose="Pull requests, checks, reviews and issues, on github.com or an Enterprise Server.",
        token_help="Make a classic token with the repo scope, under Developer settings. A fine-grained one cannot read "
        "the checks of a private repository. If an organisation uses single sign-on, authorise the token for it.",
        token_url="https://github.com/settings/tokens/new?scopes=repo&description=Compass",
        address_help="For an Enterprise Server, it is https://HOST/api/v3.",
        application=ApplicationGuide(
            name="an App that you have",
            help="The id is on the App's page under Developer settings, where you can also generate a key. It needs to "
            "read Metadata, Checks, Commit statuses and Actions, and to write Pull requests, Issues and Contents. "
            "Reading those three is enough for boards alone.",
            id_label="App ID",
            secret_label="Private key",
            secret_is_key=True,
        ),
        webhook_help="On GitHub, give the App's webhook, or a repository's, this address and the same secret. Choose "
        "check runs, check suites, statuses, issues, issue comments, pull requests, their reviews and review threads, "
        "pushes and repositories.",
    )

    def client(self, tenant_id: int, connection: Connection) -> GitHub:
        return _client(tenant_id, connection.api_url, connection.client_id, connection.secret)

    def tidy_address(self, api_url: str) -> str:
        if urlsplit(api_url).netloc in ("github.com", "www.github.com", "api.github.com"):
            return self.public_api_url
        return api_url

    def read_app_secret(self, value: str) -> str:
        try:
            key = Path(value).expanduser().read_text(errors="replace")
        except (OSError, RuntimeError) as error:
            # The value is not repeated, as people paste the key itself here.
            reason = getattr(error, "strerror", None) or "no such home folder"
            raise InvalidArgument(f"{KEY_VARIABLE} should be the path of the App's .pem file: {reason}.") from None
        if not key.strip():
            raise InvalidArgument(f"The file that {KEY_VARIABLE} names is empty.")
        return key

    def check_secret(self, client_id: str, secret: str) -> None:
        if not client_id:
            super().check_secret(client_id, secret)
            return
        try:
            AppKey(client_id, secret).load()
        except PermanentError as refusal:
            raise InvalidArgument(str(refusal), "secret") from None

    def web_url(self, api_url: str) -> str:
        return transport.web_url(api_url)

    def why_no_git_tokens(self, connection: Connection | None) -> str | None:
        if connection and connection.client_id:
            return None
        return "Git credentials need a GitHub App, since a personal token cannot be narrowed. This tenant has none."

    def parse_webhook(self, headers: Mapping[str, str], body: bytes) -> WebhookSubject | None:
        return webhooks.parse(headers, body)


@lru_cache(CLIENTS_KEPT)
def _client(tenant_id: int, api_url: str, app_id: str, encrypted: str) -> GitHub:
    secret = decrypt_secret(encrypted)
    api = GitHubApi(api_url, AppKey(app_id, secret) if app_id else PersonalToken(secret))
    if not transport.is_run_by_github(api_url):
        api.check_download = partial(downloads.require_allowed, tenant_id, api_url)
    return GitHub(api)
