"""Lists the providers, and decides which forge a repository or team is on."""

from dataclasses import dataclass
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db.models import Exists, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast

from compass.core import prepared
from compass.core.errors import InvalidArgument, Unimplemented
from compass.refs import is_repository
from forge.models import Connection, Service, Subscription
from forge.providers import connections, gitea, github, linear, trunk
from forge.providers.base import CodeHost, CodeHostProvider, Provider, Tracker, TrackerProvider

PROVIDERS: dict[str, Provider] = {
    Service.GITHUB: github.GitHubProvider(),
    Service.GITEA: gitea.GiteaProvider(),
    Service.LINEAR: linear.LinearProvider(),
    Service.TRUNK: trunk.TrunkProvider(),
}
"""The order matters: a repository that is not subscribed is on the first code host that the tenant is connected to."""


def forges() -> dict[str, TrackerProvider]:
    return {service: each for service, each in PROVIDERS.items() if isinstance(each, TrackerProvider)}


def code_hosts() -> dict[str, CodeHostProvider]:
    return {service: each for service, each in PROVIDERS.items() if isinstance(each, CodeHostProvider)}


def team_tracker() -> Service:
    """Returns the forge that refs such as `ENG-12` are on."""
    return next(each.service for each in forges().values() if not isinstance(each, CodeHostProvider))


def tracker(tenant_id: int, service: str) -> Tracker:
    """Returns the tenant's client for that forge. Raises `PermanentError` if it is not connected."""
    return forges()[service].client(tenant_id, connections.stored(tenant_id, Service(service)))


def code_host(tenant_id: int, service: str) -> CodeHost:
    if (provider := code_hosts().get(service)) is None:
        raise Unimplemented(f"{Service(service).label} has no pull requests.")
    return provider.client(tenant_id, connections.stored(tenant_id, provider.service))


@dataclass(frozen=True)
class Directory:
    """One tenant's forges, and which of them each name is on."""

    api_urls: dict[str, str]
    """By service, for those that are connected."""
    workspaces: dict[str, str]
    subscribed: dict[str, str]
    """The service of each subscribed name and of its former names. It may omit those on the default code host."""

    @property
    def default_code_host(self) -> Service:
        hosts = code_hosts()
        return Service(next((service for service in hosts if service in self.api_urls), next(iter(hosts))))

    def service_of(self, repo: str) -> Service:
        if not is_repository(repo):
            return team_tracker()
        return Service(self.subscribed.get(repo, self.default_code_host))


def directory() -> Directory:
    """Reads the current tenant's directory in one prepared query, since every board write needs it."""
    api_urls, workspaces, subscribed = {}, {}, {}
    for service, api_url, workspace, repo, former_names in _connections_and_subscriptions():
        if not repo:
            api_urls[service], workspaces[service] = api_url, workspace
            continue
        subscribed[repo] = service
        for name in filter(is_repository, former_names or ()):
            subscribed.setdefault(name, service)
    return Directory(api_urls, workspaces, subscribed)


def service_of(repo: str, chosen: str | None = None) -> Service:
    """Returns the forge of a repository, team or `owner/*`, in a tenant scope. `chosen` is one that a person named."""
    if not chosen:
        return directory().service_of(repo)
    service = Service(chosen)
    if service not in (code_hosts() if is_repository(repo) else [team_tracker()]):
        kind = "repositories" if is_repository(repo) else "teams"
        advice = " Name a repository as owner/name." if service in code_hosts() else ""
        raise InvalidArgument(f"{service.label} has no {kind}, so {repo} cannot be on it.{advice}", "service")
    return service


@prepared.Query
def _connections_and_subscriptions() -> QuerySet[Connection, Any]:
    """Leaves out the subscriptions that the default already gets right, which for most tenants are all but teams."""
    first = next(iter(code_hosts()))
    by_default = Q(service=first) & Q(Exists(Connection.objects.filter(service=first)))
    no_names = Cast(Value(None), ArrayField(TextField()))
    subscriptions = Subscription.objects.exclude(by_default).values_list(
        "service", Value(""), Value(""), "repo", "repository__former_names"
    )
    return Connection.objects.values_list("service", "api_url", "workspace", Value(""), no_names).union(
        subscriptions, all=True
    )
