"""Gitea, and Forgejo, which descends from it and keeps its API."""

from forge.providers.gitea.provider import GiteaProvider

__all__ = ["GiteaProvider"]
