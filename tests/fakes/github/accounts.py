"""Who can call GitHub: accounts, the App, its installations and their tokens."""

from __future__ import annotations

import secrets
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fakes.budget import Budget
from tests.fakes.clock import this_second
from tests.fakes.github import webhooks
from tests.fakes.github.ids import node_id, small_id
from tests.fakes.server import change

if TYPE_CHECKING:
    from tests.fakes.github.repository import Repository
    from tests.fakes.github.server import FakeGitHub
    from tests.fakes.github.site.oauth import Consent

APP_PERMISSIONS = {
    "actions": "read",
    "checks": "read",
    "contents": "write",
    "issues": "write",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "read",
}
HOURLY_POINTS = 5000


@dataclass(eq=False)
class Account:
    login: str
    type: str
    id: int = field(default_factory=small_id)

    @property
    def node_id(self) -> str:
        return node_id({"User": "U", "Organization": "O", "Bot": "BOT"}[self.type], self.id)


@cache
def signing_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass
class App:
    id: int = 4242
    client_id: str = "Iv23liCompassFake001"
    slug: str = "compass-test"
    client_secret: str = field(default_factory=lambda: secrets.token_hex(20))
    owner: str = "operator"
    public: bool = True
    permissions: dict[str, str] = field(default_factory=APP_PERMISSIONS.copy)
    events: list[str] = field(default_factory=list)
    callback_urls: list[str] = field(default_factory=list)
    setup_url: str | None = None
    webhook_url: str | None = None
    webhook_secret: str | None = None
    expires_user_tokens: bool = True
    manifest_codes: dict[str, datetime] = field(default_factory=dict)
    sign_in_codes: dict[str, Consent] = field(default_factory=dict)
    refresh_tokens: dict[str, Consent] = field(default_factory=dict)

    @property
    def private_key(self) -> str:
        """In PKCS#1 PEM, as GitHub hands it out."""
        return (
            signing_key()
            .private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
            )
            .decode()
        )


def new_budgets() -> dict[str, Budget]:
    return {"core": Budget(HOURLY_POINTS), "graphql": Budget(HOURLY_POINTS)}


def allows(permissions: dict[str, str], name: str, level: str) -> bool:
    return permissions.get(name) in (level, "write")


@dataclass(eq=False)
class Installation:
    fake: FakeGitHub = field(repr=False)
    owner: Account
    permissions: dict[str, str]
    selected: list[Repository] | None
    id: int = field(default_factory=small_id)
    created_at: datetime = field(default_factory=this_second)
    suspended_at: datetime | None = None
    budgets: dict[str, Budget] = field(default_factory=new_budgets)

    def covers(self, repo: Repository) -> bool:
        return repo.owner is self.owner and (self.selected is None or repo in self.selected)

    def mint(self, permissions: dict[str, str], repos: list[Repository] | None) -> Token:
        parts = ".".join(f"{secrets.token_urlsafe(length)}-_" for length in (27, 285, 64))
        token = Token(
            value=f"ghs_{self.fake.app.id}_{parts}",
            account=self.fake.account(f"{self.fake.app.slug}[bot]"),
            permissions=permissions,
            repos=repos,
            budgets=self.budgets,
            installation=self,
            expires_at=this_second() + timedelta(hours=1),
        )
        self.fake.tokens[token.value] = token
        return token

    @change
    def revoke_tokens(self) -> None:
        self.fake.tokens = {key: token for key, token in self.fake.tokens.items() if token.installation is not self}

    @change
    def suspend(self) -> None:
        self.suspended_at = this_second()
        webhooks.installation(self, "suspend")

    @change
    def uninstall(self) -> None:
        self.revoke_tokens()
        del self.fake.installations[self.owner.login.lower()]
        webhooks.installation(self, "deleted")

    @change
    def select(self, *repos: Repository) -> None:
        """From now on the App reaches only these repositories."""
        before = [repo for repo in self.fake.repos if self.covers(repo)]
        self.selected = list(repos)
        if added := [repo for repo in repos if repo not in before]:
            webhooks.installation_repositories(self, "added", added)
        if removed := [repo for repo in before if repo not in repos]:
            webhooks.installation_repositories(self, "removed", removed)


@dataclass(eq=False)
class Token:
    """None, for `permissions` or `repos`, means that the token is not narrowed in that way."""

    value: str
    account: Account
    permissions: dict[str, str] | None = None
    repos: list[Repository] | None = None
    budgets: dict[str, Budget] = field(default_factory=new_budgets)
    installation: Installation | None = None
    expires_at: datetime | None = None
    through_app_of: FakeGitHub | None = field(default=None, repr=False)
    """Set for a person who has signed in through the App. Their token reaches only where that is installed."""
    scopes: list[str] | None = None
    """Those of a classic token. They are only reported."""

    @property
    def headers(self) -> dict[str, str]:
        headers = {} if self.scopes is None else {"X-OAuth-Scopes": ", ".join(self.scopes)}
        if self.expires_at and not self.installation:
            headers["GitHub-Authentication-Token-Expiration"] = f"{self.expires_at:%Y-%m-%d %H:%M:%S} UTC"
        return headers

    def sees(self, repo: Repository) -> bool:
        if self.through_app_of:
            return self.through_app_of.installation_on(repo) is not None
        in_installation = self.installation is None or self.installation.covers(repo)
        return in_installation and (self.repos is None or repo in self.repos)

    def may(self, name: str, level: str = "read") -> bool:
        if name == "metadata":
            return True
        still_granted = self.installation is None or allows(self.installation.permissions, name, level)
        return still_granted and (self.permissions is None or allows(self.permissions, name, level))

    @property
    def denial(self) -> str:
        by_app = self.installation or self.through_app_of
        return f"Resource not accessible by {'integration' if by_app else 'personal access token'}"
