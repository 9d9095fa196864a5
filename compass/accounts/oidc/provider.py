"""Calls the provider, through Authlib. Nothing here may run inside a transaction.

Each sign-in reads the provider's configuration and keys afresh. Sign-ins are rare, and a rotated key then just works.
"""

import logging
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.urls import reverse
from pydantic import BaseModel, Field

from compass.accounts.oidc.claims import Claims
from compass.core.errors import CompassError, Unauthenticated, Unavailable
from compass.core.fence import one_line

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10

_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_ALGORITHMS = "id_token_signing_alg_values_supported"
_CLIENT_REFUSED = ("invalid_client", "unauthorized_client")


class Challenge(BaseModel):
    """What ties the provider's answer to one attempt in one browser."""

    redirect_uri: str
    state: str = Field(default_factory=secrets.token_urlsafe)
    nonce: str = Field(default_factory=secrets.token_urlsafe)
    code_verifier: str = Field(default_factory=secrets.token_urlsafe)


class Fault(Unavailable):
    """The provider is down, or the operator's settings do not fit it."""

    def __init__(self, cause: str, mend: str) -> None:
        super().__init__(f"Single sign-on is not working. {cause} A password or a sign-in link still works.")
        self.cause, self.mend = cause, mend


def authorization_url(challenge: Challenge) -> str:
    with _logged(), _client() as client:
        return str(client.create_authorization_url(**challenge.model_dump())["url"])


def redeem(challenge: Challenge, code: str) -> Claims:
    """Returns whom the code stands for, once the ID token's signature, issuer, audience, age and nonce are right."""
    with _logged(), _client() as client:
        token = client.fetch_access_token(challenge.redirect_uri, code=code, code_verifier=challenge.code_verifier)
        expected = {"iss": {"values": [client.server_metadata["issuer"]]}, "aud": {"values": [client.client_id]}}
        if not (given := client.parse_id_token(token, challenge.nonce, expected)):
            raise Fault("The provider sent no ID token.", "Allow this client the scope openid.")
        lacks_address = not given.keys() >= {"email", "email_verified"}
        if lacks_address and settings.OIDC_ALLOWED_DOMAINS and "userinfo_endpoint" in client.server_metadata:
            details = client.userinfo(token=token)
            if details["sub"] != given["sub"]:
                raise Fault("The provider's userinfo is about someone else.", "Report that to the provider.")
            # The address and its mark come from one answer, so that neither vouches for another's.
            given = {name: value for name, value in given.items() if not name.startswith("email")} | details
        claims = Claims.read(settings.OIDC_ISSUER or "", given)
        if not claims.subject.isprintable() or not 0 < len(claims.subject) <= 255:
            raise ValueError("sub")
        return claims


def check() -> None:
    """Raises the `Fault` that a sign-in would meet. A made-up code shows whether the provider accepts the client."""
    try:
        with _client() as client:
            client.fetch_jwk_set()["keys"][0]
            challenge = Challenge(redirect_uri=callback_url(settings.BASE_URL))
            client.fetch_access_token(challenge.redirect_uri, code="doctor", code_verifier=challenge.code_verifier)
    except Unauthenticated:
        return  # It refused only the code.


def callback_url(origin: str) -> str:
    return origin + reverse("web:oidc_callback")


def error_name(given: object) -> str:
    """Returns an OAuth error's name, which is safe to show and to log. Its description may quote a code."""
    return given if isinstance(given, str) and re.fullmatch(r"[a-z_]{1,40}", given) else "an error"


@contextmanager
def _logged() -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        logger.warning("Single sign-on failed. %s %s", fault.cause, fault.mend)
        raise


@contextmanager
def _client() -> Iterator[Any]:
    """Yields a client that has read the provider's configuration, and turns whatever goes wrong into our errors."""
    from authlib.integrations.django_client import OAuth

    try:
        client: Any = OAuth().register(
            "provider",
            client_id=settings.OIDC_CLIENT_ID,
            client_secret=settings.OIDC_CLIENT_SECRET,
            server_metadata_url=f"{settings.OIDC_ISSUER}/.well-known/openid-configuration",
            client_kwargs={
                "scope": "openid email profile",
                "code_challenge_method": "S256",
                "default_timeout": TIMEOUT_SECONDS,
            },
        )
        _configure(client)
        yield client
    except CompassError:
        raise
    except Exception as error:  # An answer of the wrong shape can raise nearly anything inside the library.
        raise _explained(error) from None


def _configure(client: Any) -> None:
    """Reads the provider's configuration, and checks what Authlib takes on trust."""
    metadata = client.load_server_metadata()
    if (issuer := metadata["issuer"]).rstrip("/") != settings.OIDC_ISSUER:
        cause = f"The provider at {settings.OIDC_ISSUER} calls itself {one_line(issuer)[:200]}."
        raise Fault(cause, "Set COMPASS_OIDC_ISSUER to the issuer of your own organisation, as the provider writes it.")
    schemes = ("https://", f"{urlsplit(issuer).scheme}://")
    if lacking := [name for name in _ENDPOINTS if not str(metadata.get(name)).startswith(schemes)]:
        raise Fault(f"The provider's configuration has no secure {lacking[0]}.", "Check COMPASS_OIDC_ISSUER.")
    metadata[_ALGORITHMS] = [name for name in metadata.get(_ALGORITHMS, []) if name != "none"] or ["RS256"]
    methods = metadata.get("token_endpoint_auth_methods_supported") or []
    if "client_secret_post" in methods and "client_secret_basic" not in methods:
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"


def _explained(error: Exception) -> CompassError:
    import requests
    from authlib.integrations.base_client import errors
    from joserfc.errors import JoseError

    at, check_issuer = f"The provider at {settings.OIDC_ISSUER}", "Check COMPASS_OIDC_ISSUER."
    match error:
        case JoseError():
            cause = f"{at} sent a token that failed a check: {one_line(error.description or error.error or '')[:100]}."
            return Fault(cause, "Check this server's clock, and that the provider signs with a published key.")
        case errors.OAuthError() if error.error in _CLIENT_REFUSED:
            mend = "Check COMPASS_OIDC_CLIENT_ID and COMPASS_OIDC_CLIENT_SECRET, and that the secret has not expired."
            return Fault(f"{at} refuses Compass's client ID or secret.", mend)
        case errors.OAuthError():
            return Unauthenticated(f"The provider did not confirm this sign-in: {error_name(error.error)}. Try again.")
        case requests.exceptions.SSLError():
            return Fault(f"{at} has no certificate that this server trusts.", "Name its CA in REQUESTS_CA_BUNDLE.")
        case requests.ConnectionError() | requests.Timeout():
            return Fault(f"{at} does not answer.", "Check COMPASS_OIDC_ISSUER and the network, or try again later.")
        case requests.HTTPError() if error.response is not None:
            return Fault(f"{at} answered with status {error.response.status_code}.", check_issuer)
    return Fault(f"{at} does not answer as OpenID Connect says ({type(error).__name__}).", check_issuer)
