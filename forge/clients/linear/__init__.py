from forge.clients.linear.api import PUBLIC_API_URL, ApiKey, LinearApi, OAuthClient, TokenStore
from forge.clients.linear.client import Linear

__all__ = ["PUBLIC_API_URL", "ApiKey", "Linear", "LinearApi", "OAuthClient", "TokenStore"]
