from forge.clients.github.api import GitHubApi
from forge.clients.github.auth import AppKey, PersonalToken
from forge.clients.github.client import GitHub
from forge.clients.github.transport import PUBLIC_API_URL, web_url

__all__ = ["PUBLIC_API_URL", "AppKey", "GitHub", "GitHubApi", "PersonalToken", "web_url"]
