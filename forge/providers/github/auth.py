"""Authenticates with a person's token, or as an App through the installation of each repository's owner."""

import hashlib
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import AwareDatetime, BaseModel, Field

from forge.providers.errors import NotFoundError, PermanentError
from forge.providers.github.transport import GitHubTransport
from forge.providers.http import ApiRequest, Caller

CLOCK_DRIFT = timedelta(seconds=60)
JWT_LIFE = timedelta(minutes=8)
RENEW_EARLY = timedelta(minutes=5)


@dataclass(frozen=True)
class PersonalToken:
    token: str = field(repr=False)


@dataclass(frozen=True)
class AppKey:
    app_id: str
    private_key: str = field(repr=False)

    def load(self) -> RSAPrivateKey:
        try:
            key = load_pem_private_key(self.private_key.encode(), password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, RSAPrivateKey):
            raise PermanentError("The GitHub App's private key is not an RSA key in PEM form, as GitHub gives it out.")
        return key


class _InstallationReply(BaseModel):
    id: int


class MintedToken(BaseModel):
    token: str = Field(repr=False)
    expires_at: AwareDatetime


class RepositoryCaller(Caller):
    """A caller that can reach repositories."""

    def __init__(self, identity: str, credentials: Mapping[str, str] | None = None) -> None:
        super().__init__(credentials)
        self.bucket = hashlib.sha256(identity.encode()).hexdigest()[:32]
        """Its name in `pacing`, which is the same in every process."""


class Person(RepositoryCaller):
    def __init__(self, credential: PersonalToken) -> None:
        super().__init__(credential.token, {"Authorization": f"Bearer {credential.token}"})

    def caller_for(self, repo: str) -> RepositoryCaller:
        return self

    def forget(self, repo: str) -> bool:
        return False


class App(Caller):
    def __init__(self, credential: AppKey, transport: GitHubTransport) -> None:
        super().__init__()
        self.transport = transport
        self._app_id, self._key = credential.app_id, credential.load()
        self._by_id: dict[int, Installation] = {}
        self._by_repo: dict[str, Installation] = {}

    def credentials(self) -> Mapping[str, str]:
        now = datetime.now(UTC)
        claims = {"iss": self._app_id, "iat": now - CLOCK_DRIFT, "exp": now + JWT_LIFE}
        return {"Authorization": f"Bearer {jwt.encode(claims, self._key, 'RS256')}"}

    def caller_for(self, repo: str) -> "Installation":
        """Asks by repository, not by owner, because that follows a transfer and honours "only select repositories"."""
        if installation := self._by_repo.get(repo):
            return installation
        try:
            reply = self.transport.request(
                ApiRequest("GET", f"{self.transport.api_url}/repos/{repo}/installation"), self
            )
        except NotFoundError:
            owner = repo.partition("/")[0]
            raise NotFoundError(
                f"The GitHub App is not installed on {owner}, or was not given {repo}, or that does not exist."
            ) from None
        installation = self._by_repo[repo] = self.installation(reply.read(_InstallationReply).id)
        return installation

    def installation(self, installation_id: int) -> "Installation":
        return self._by_id.setdefault(installation_id, Installation(self, installation_id))

    def forget(self, repo: str) -> bool:
        """Returns whether an installation was remembered for the repository."""
        return self._by_repo.pop(repo, None) is not None


class Installation(RepositoryCaller):
    def __init__(self, app: App, installation_id: int) -> None:
        self._app = app
        self._tokens_url = f"{app.transport.api_url}/app/installations/{installation_id}/access_tokens"
        super().__init__(self._tokens_url)
        self._minted: MintedToken | None = None
        self._minting = threading.Lock()

    def credentials(self) -> Mapping[str, str]:
        with self._minting:
            minted = self._minted
            if minted is None or minted.expires_at - RENEW_EARLY < datetime.now(UTC):
                minted = self._minted = self.mint()
        return {"Authorization": f"Bearer {minted.token}"}

    def mint(self, limits: Mapping[str, object] | None = None) -> MintedToken:
        """A new token, which may do all that the installation may unless it is given limits."""
        return self._app.transport.request(ApiRequest("POST", self._tokens_url, json=limits), self._app).read(
            MintedToken
        )

    def renew(self) -> bool:
        self._minted = None
        return True
