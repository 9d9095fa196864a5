"""GitHub, on github.com or an Enterprise Server."""

from forge.providers.github.api import GitHubApi
from forge.providers.github.auth import AppKey, PersonalToken
from forge.providers.github.client import GitHub
from forge.providers.github.provider import GitHubProvider
from forge.providers.github.transport import web_url

__all__ = ["AppKey", "GitHub", "GitHubApi", "GitHubProvider", "PersonalToken", "web_url"]
