"""Tells `compass doctor` which permissions a GitHub App lacks."""

from pydantic import BaseModel

from forge.providers.github.api import GitHubApi
from forge.providers.github.auth import App
from forge.providers.http import ApiRequest
from forge.providers.types import AccessProblem

TO_READ = ("metadata", "pull_requests", "issues", "checks", "statuses", "contents")
TO_COMMENT = ("pull_requests", "issues")


class _Installation(BaseModel):
    permissions: dict[str, str]


def missing_permissions(api: GitHubApi, repo: str, *, to_comment: bool) -> AccessProblem | None:
    """Only an App can ask what it may do. A token's limits show when it is used."""
    if not isinstance(api.identity, App):
        return None
    api.identity.caller_for(repo)  # Explains an App that is not installed there.
    call = ApiRequest("GET", f"{api.transport.api_url}/repos/{repo}/installation")
    granted = api.transport.request(call, api.identity).read(_Installation).permissions
    needed = dict.fromkeys(TO_READ, "read") | dict.fromkeys(TO_COMMENT if to_comment else (), "write")
    if missing := [f"{name}: {level}" for name, level in needed.items() if granted.get(name) not in (level, "write")]:
        remedy = "Add that in the App's settings on GitHub, and have the repository's owner approve it."
        return AccessProblem(f"The App lacks {', '.join(missing)}.", remedy)
    return None
