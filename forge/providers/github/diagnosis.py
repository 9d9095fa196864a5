"""Finds out which permissions the credentials lack."""

from collections.abc import Mapping

from pydantic import BaseModel

from forge.providers.errors import PermanentError
from forge.providers.github.api import GitHubApi
from forge.providers.github.auth import App
from forge.providers.http import ApiRequest
from forge.providers.types import AccessProblem

TO_READ = ("metadata", "pull_requests", "issues", "checks", "statuses", "contents")
TO_COMMENT = ("pull_requests", "issues")
PROBES = {"check runs": "/commits/HEAD/check-runs", "commit statuses": "/commits/HEAD/status"}


class _Installation(BaseModel):
    permissions: dict[str, str]


def missing_permissions(api: GitHubApi, repo: str, *, to_comment: bool) -> AccessProblem | None:
    if not isinstance(api.identity, App):
        return _try_token(api, repo)
    api.identity.caller_for(repo)  # Explains an App that is not installed there.
    call = ApiRequest("GET", f"{api.transport.api_url}/repos/{repo}/installation")
    granted = api.transport.request(call, api.identity).read(_Installation).permissions
    return missing_from_app(granted, to_comment=to_comment)


def missing_from_app(granted: Mapping[str, str], *, to_comment: bool) -> AccessProblem | None:
    needed = dict.fromkeys(TO_READ, "read") | dict.fromkeys(TO_COMMENT if to_comment else (), "write")
    if missing := [f"{name}: {level}" for name, level in needed.items() if granted.get(name) not in (level, "write")]:
        remedy = "Add that in the App's settings on GitHub, and have the repository's owner approve it."
        return AccessProblem(f"The App lacks {', '.join(missing)}.", remedy)
    return None


def missing_scope(header: str | None) -> AccessProblem | None:
    """`header` is `X-OAuth-Scopes`, which only a classic token gets."""
    scopes = {each.strip() for each in (header or "").split(",")}
    if header is None or "repo" in scopes:
        return None
    if "public_repo" in scopes:
        return AccessProblem(
            "The token sees only public repositories.", "Private ones need the repo scope.", fatal=False
        )
    return AccessProblem("The token has no scope for repositories.", "Give it the repo scope.")


def _try_token(api: GitHubApi, repo: str) -> AccessProblem | None:
    """A token cannot ask what it may do, and a sweep finds out only once a pull request has checks."""
    if refused := [what for what, path in PROBES.items() if _is_forbidden(api, repo, path)]:
        return AccessProblem(
            f"The token cannot read {' or '.join(refused)}, so pull requests show their checks as unknown.",
            "Use a GitHub App, or a classic token with the repo scope: a fine-grained token cannot read check runs.",
            fatal=False,
        )
    return None


def _is_forbidden(api: GitHubApi, repo: str, path: str) -> bool:
    try:
        api.get(repo, path, per_page=1)
    except PermanentError as refusal:
        return refusal.status == 403  # An empty repository has no HEAD, and refuses in other ways.
    return False
