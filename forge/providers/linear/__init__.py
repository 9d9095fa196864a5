"""Linear. The app `linear_ingest` has its webhook, its sweep and its status rules."""

from forge.providers.linear.api import ApiKey, LinearApi, OAuthClient
from forge.providers.linear.client import Linear
from forge.providers.linear.provider import LinearProvider

__all__ = ["ApiKey", "Linear", "LinearApi", "LinearProvider", "OAuthClient"]
