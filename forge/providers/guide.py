"""What the Connections page says about one service. Each provider has its own words."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ApplicationGuide:
    """For a service that Compass can also sign in to as an application."""

    name: str
    """In words that follow "Use"."""
    help: str
    id_label: str
    secret_label: str
    secret_is_key: bool = False
    """The secret is a private key of many lines."""


@dataclass(frozen=True, kw_only=True)
class Guide:
    purpose: str
    token_label: str = "Token"
    token_phrase: str = "a token"
    token_help: str
    """Where to get one, and which rights it needs."""
    token_url: str = ""
    """The public service's page on which to make one."""
    address_label: str = "API address"
    address_help: str
    application: ApplicationGuide | None = None
    webhook_help: str = ""
    """What to set up on the service, given an address and a secret."""
    makes_webhook_secret: bool = False
    """The service chooses the secret, so Compass does not offer to."""
