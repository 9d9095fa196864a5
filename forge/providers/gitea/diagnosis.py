"""Finds out what Compass's account on Gitea lacks."""

from forge.providers.gitea import rules
from forge.providers.gitea.api import GiteaApi
from forge.providers.gitea.payloads import Issue
from forge.providers.types import AccessProblem


def find_problem(api: GiteaApi, repo: str) -> AccessProblem | None:
    """A token that lacks a read scope is refused here. One that lacks a write scope shows only when it writes."""
    repository = api.repository(repo)
    if repository.internal_tracker:
        api.page(Issue, f"{repository.path}/issues", 1)
    if not repository.empty and rules.read(api, repository, repository.default_branch).partly_hidden:
        return AccessProblem(
            f"Compass cannot read all the rules of {repository.default_branch}. It will not call a pull request ready "
            "while that is behind, and cannot tell whether it changes a protected file.",
            "Make Compass's account an administrator of the repository on Gitea.",
            fatal=False,
        )
    return None
