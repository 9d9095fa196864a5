"""Linear's GraphQL API, called with a person's key or as an OAuth application."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol
from urllib.parse import urljoin

from pydantic import BaseModel, Field

from forge.providers.errors import NotFoundError, PermanentError
from forge.providers.http import DEADLINE_SECONDS, USUAL_PAUSE_SECONDS, ApiRequest, Caller, Transport
from forge.providers.replies import Reply, dig

PUBLIC_API_URL = "https://api.linear.app/graphql"
SCOPES = "read,write"


class TokenStore(Protocol):
    """Shares one access token between processes, since Linear revokes the last token when it mints another."""

    def load(self) -> str: ...

    def save(self, token: str) -> None: ...


@dataclass(frozen=True)
class ApiKey:
    key: str = field(repr=False)


@dataclass(frozen=True)
class OAuthClient:
    client_id: str
    client_secret: str = field(repr=False)
    tokens: TokenStore


class LinearTransport(Transport):
    service = "Linear"

    def pause_asked(self, reply: Reply) -> float | None:
        """Linear reports a rate limit with status 200, 400 or 429."""
        codes = [dig(error, "extensions", "code") for error in reply.graphql_errors]
        if reply.status != 429 and "RATELIMITED" not in codes:
            return None
        resets = [
            reset / 1000 - reply.sent_at.timestamp()
            for budget in ("Requests", "Endpoint-Requests", "Complexity")
            if reply.number(f"X-RateLimit-{budget}-Remaining") == 0
            if (reset := reply.number(f"X-RateLimit-{budget}-Reset"))
        ]
        return max(resets, default=reply.number("Retry-After") or USUAL_PAUSE_SECONDS)

    def refusal_reason(self, reply: Reply) -> str:
        for error in reply.graphql_errors:
            return str(dig(error, "extensions", "userPresentableMessage") or error.get("message"))
        return str(dig(reply.json, "error_description") or "")


class _TokenReply(BaseModel):
    access_token: str = Field(min_length=1, repr=False)


class _Application(Caller):
    def __init__(self, tokens: TokenStore, mint: Callable[[], str]) -> None:
        super().__init__()
        self._tokens, self._mint = tokens, mint
        self._token = self._refused = ""

    def credentials(self) -> Mapping[str, str]:
        if self._token == self._refused:
            token = self._tokens.load()
            if token in ("", self._refused):
                token = self._mint()
                self._tokens.save(token)
            self._token = token
        return {"Authorization": f"Bearer {self._token}"}

    def renew(self) -> bool:
        self._refused = self._token
        return True


class LinearApi:
    def __init__(self, api_url: str, credential: ApiKey | OAuthClient, *, deadline: float = DEADLINE_SECONDS) -> None:
        self.transport = LinearTransport(api_url, deadline=deadline)
        if isinstance(credential, ApiKey):
            self._caller = Caller({"Authorization": credential.key})
        else:
            self._caller = _Application(credential.tokens, lambda: self._mint(credential))

    def run(self, document: str, **variables: Any) -> Reply:
        """Runs a query or a mutation. Linear's root fields are not nullable, so any error is the whole answer."""
        writes = document.lstrip().startswith("mutation")
        call = ApiRequest(
            "POST", self.transport.api_url, json={"query": document, "variables": variables}, writes=writes
        )
        reply = self.transport.request(call, self._caller)
        if not reply.graphql_errors:
            return reply
        error, words = reply.graphql_errors[0], reply.quote(self.transport.refusal_reason(reply))
        if str(error.get("message")).startswith("Entity not found"):
            raise NotFoundError(f"Linear refused the request: {words}.")
        if dig(error, "extensions", "userError"):
            raise PermanentError(f"Linear refused the request: {words}.")
        raise reply.failure(f"could not answer: {words}")

    def _mint(self, client: OAuthClient) -> str:
        form = {
            "grant_type": "client_credentials",
            "scope": SCOPES,
            "client_id": client.client_id,
            "client_secret": client.client_secret,
        }
        call = ApiRequest("POST", urljoin(self.transport.api_url, "oauth/token"), form=form)
        return self.transport.request(call, Caller()).read(_TokenReply).access_token
