"""GitHub's web application flow, by which a person lets an App act as them."""

import base64
import hashlib
from dataclasses import dataclass, field, replace
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from forge.providers.errors import NotFoundError, PermanentError
from forge.providers.github.transport import GitHubTransport, web_url
from forge.providers.http import ApiRequest, Caller
from forge.providers.replies import dig


class UserTokens(BaseModel):
    """The last two are missing if the App's owner has turned the expiry of tokens off."""

    access_token: str = Field(min_length=1, repr=False)
    refresh_token: str = Field("", repr=False)
    expires_in: int | None = Field(None, ge=0, le=10**9)


class SpentError(PermanentError):
    """The code or refresh token has expired, been used or been revoked. Only signing in again gives another."""


class WrongClientError(PermanentError):
    def __init__(self) -> None:
        super().__init__("GitHub does not accept the App's client id and client secret.")


@dataclass(frozen=True)
class OAuthClient:
    api_url: str
    client_id: str
    client_secret: str = field(repr=False)

    def consent_page(self, *, redirect_uri: str, state: str, verifier: str) -> str:
        """`verifier` is PKCE's secret, which makes the code useless to anyone who intercepts it."""
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        query = {"client_id": self.client_id, "redirect_uri": redirect_uri, "state": state}
        query |= {"code_challenge": challenge, "code_challenge_method": "S256"}
        return f"{web_url(self.api_url)}/login/oauth/authorize?{urlencode(query)}"

    def exchange(self, code: str, *, redirect_uri: str, verifier: str) -> UserTokens:
        return self._tokens(code=code, redirect_uri=redirect_uri, code_verifier=verifier)

    def refresh(self, refresh_token: str) -> UserTokens:
        """Ends that refresh token, and the access token that came with it."""
        return self._tokens(grant_type="refresh_token", refresh_token=refresh_token)

    def check(self) -> None:
        """GitHub looks at the client before the code, so its complaint about a made-up code vouches for the client."""
        try:
            self._tokens(code="0" * 20)
        except SpentError:
            return

    def _tokens(self, **grant: str) -> UserTokens:
        site = web_url(self.api_url)
        form = {"client_id": self.client_id, "client_secret": self.client_secret, **grant}
        headers = {"Accept": "application/json"}
        call = ApiRequest("POST", f"{site}/login/oauth/access_token", form=form, headers=headers, writes=True)
        try:
            reply = GitHubTransport(site).request(call, Caller())
        except NotFoundError:
            raise WrongClientError from None
        reply = replace(reply, secrets=tuple(form.values()))
        match error := dig(reply.json, "error"):  # A refusal has the status 200.
            case None:
                return reply.read(UserTokens)
            case "incorrect_client_credentials":
                raise WrongClientError
            case "bad_verification_code" | "bad_refresh_token":
                raise SpentError("GitHub says that the sign-in has expired or was used before.")
        words = reply.quote(dig(reply.json, "error_description") or error)
        raise PermanentError(f"GitHub refused the sign-in: {words}.")
