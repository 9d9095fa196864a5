"""A token for git: one repository, its contents only, and no more than the agent's grant."""

from urllib.parse import urlsplit

from compass.core.errors import FailedPrecondition, InvalidArgument, PermissionDenied
from compass.core.fence import quoted
from forge.calls import subjects
from forge.calls.inputs import GitRequest
from forge.calls.outputs import GitCredential, GitHost
from forge.calls.visit import Visit
from forge.clients.failures import PermanentError
from forge.clients.github import web_url
from forge.clients.github.auth import App
from forge.models import Connection, Level, Service
from forge.schemas import tidy_repository

DEFAULT_PORTS = {"https": ":443", "http": ":80"}


def host() -> GitHost:
    """In a tenant scope."""
    if app := Connection.objects.filter(service=Service.GITHUB).exclude(client_id="").first():
        return GitHost(url=web_url(app.api_url))
    raise FailedPrecondition(
        "Git credentials need a GitHub App, since a personal token cannot be narrowed. This tenant has none."
    )


def git_credential(visit: Visit, request: GitRequest) -> GitCredential:
    if not visit.account.is_agent:
        raise PermissionDenied("Git credentials are for agents. Use an agent's token.")
    with visit.scope():
        url = host().url
    own = urlsplit(url)
    if _origin(request.protocol, request.host) != _origin(own.scheme, own.netloc):
        raise InvalidArgument(f"Compass has credentials only for {url}.", "host")
    repo = visit.target = _repository_at(request.path)
    visit.enter_repo(repo, Level.READ)
    home, app = subjects.repository(visit, repo), visit.github.api.identity
    assert isinstance(app, App)
    with visit.scope():
        level = Level.WRITE if visit.holds(Level.WRITE, home.full_name) else Level.READ
    limits = {"repository_ids": [home.id], "permissions": {"contents": level.value, "metadata": "read"}}
    try:
        minted = app.caller_for(home.full_name).mint(limits)
    except PermanentError as refusal:
        raise visit.failure(refusal, after=f"The App could not get Contents: {level} on {home.full_name}.") from None
    visit.detail = f"contents: {level} on {home.full_name} until {minted.expires_at:%Y-%m-%d %H:%M} UTC"
    return GitCredential(username="x-access-token", password=minted.token, expires_at=minted.expires_at)


def _origin(scheme: str, authority: str) -> tuple[str, str]:
    return scheme.lower(), authority.lower().removesuffix(DEFAULT_PORTS.get(scheme.lower(), ""))


def _repository_at(path: str) -> str:
    try:
        return tidy_repository(path.replace(".git/info/lfs", ".git"))
    except ValueError:
        raise InvalidArgument(f"path should be like owner/name.git, not {quoted(path[:80])}.", "path") from None
