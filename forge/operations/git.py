"""Issues git credentials: a token for one repository's contents, at no more than the level of the agent's grant."""

from urllib.parse import urlsplit

from compass.core.errors import FailedPrecondition, InvalidArgument, PermissionDenied
from compass.core.fence import quoted
from forge.models import Connection, Level, Service
from forge.operations import items
from forge.operations.call import ForgeCall
from forge.operations.inputs import GitRequest
from forge.operations.outputs import GitCredential, GitHost
from forge.providers import registry
from forge.providers.errors import PermanentError
from forge.schemas import tidy_repository

DEFAULT_PORTS = {"https": ":443", "http": ":80"}


def host() -> GitHost:
    """Returns the first site for which Compass issues git credentials. Call it in a tenant scope."""
    return GitHost(url=next(iter(_sites())))


def git_credential(call: ForgeCall, request: GitRequest) -> GitCredential:
    if not call.account.is_agent:
        raise PermissionDenied("Git credentials are for agents. Use an agent's token.")
    with call.scope():
        sites = _sites()
    asked = _origin(request.protocol, request.host)
    if (service := next((sites[url] for url in sites if _origin(*urlsplit(url)[:2]) == asked), None)) is None:
        raise InvalidArgument(f"Compass has credentials only for {' and '.join(sites)}.", "host")
    repo = call.target = _repository_at(request.path)
    call.authorize_repo(repo, Level.READ, service=service)
    repository = items.repository(call, repo)
    with call.scope():
        level = Level.WRITE if call.holds(Level.WRITE, repository.name) else Level.READ
    try:
        token = call.code_host.create_git_token(repository, level)
    except PermanentError as refusal:
        raise call.failure(refusal, after=f"The App could not get Contents: {level} on {repository.name}.") from None
    call.detail = f"contents: {level} on {repository.name} until {token.expires_at:%Y-%m-%d %H:%M} UTC"
    return GitCredential.model_validate(token, from_attributes=True)


def _sites() -> dict[str, Service]:
    """Returns the code hosts that can issue git tokens, by web address, or raises if there is none."""
    hosts, sites, reasons = registry.code_hosts(), {}, []
    for connection in Connection.objects.filter(service__in=hosts).order_by("pk"):
        provider = hosts[connection.service]
        if reason := provider.why_no_git_tokens(connection):
            reasons.append(reason)
        else:
            sites[provider.web_url(connection.api_url)] = provider.service
    if not sites:
        raise FailedPrecondition(" ".join(reasons) or str(next(iter(hosts.values())).why_no_git_tokens(None)))
    return sites


def _origin(scheme: str, authority: str) -> tuple[str, str]:
    return scheme.lower(), authority.lower().removesuffix(DEFAULT_PORTS.get(scheme.lower(), ""))


def _repository_at(path: str) -> str:
    try:
        return tidy_repository(path.replace(".git/info/lfs", ".git"))
    except ValueError:
        raise InvalidArgument(f"path should be like owner/name.git, not {quoted(path[:80])}.", "path") from None
