"""Sets a tenant's forges up from the operator's environment. Everything is tried before anything is stored."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone

from compass.accounts.models import Account
from compass.core.errors import InvalidArgument
from compass.core.tenancy import tenant_scope
from forge.models import Connection, Level, SeededAddress, Service
from forge.providers import registry
from forge.providers.base import Provider
from forge.providers.types import AccessProblem, RepositoryInfo
from forge.schemas import ConnectionChange, NewGrant, NewSubscription
from forge.services import access, names


@dataclass
class Seed:
    """Connections that have been tried and are not yet saved, and what they found."""

    connections: dict[str, Connection]
    services: dict[str, Service]
    """The forge of each repository or team, by the name that was asked for."""
    found: dict[str, RepositoryInfo] = field(default_factory=dict)
    problems: dict[str, AccessProblem] = field(default_factory=dict)
    started_at: datetime = field(default_factory=timezone.now)
    addresses: list[str] = field(default_factory=list)
    """Those that the operator gave, which the tenant's admins may then use."""


def split_list(text: str, tidy: Callable[[str], str], option: str) -> list[str]:
    try:
        return list(dict.fromkeys(tidy(entry) for entry in re.findall(r"[^\s,;]+", text)))
    except ValueError as error:
        raise InvalidArgument(f"Each entry of {option} {error}.") from None


def try_out(tenant_id: int, environment: Mapping[str, str], repos: Mapping[str, Service]) -> Seed:
    """`repos` are repositories and teams. Raises `CompassError` for a mistake, and `ForgeError` for a refusal."""
    with tenant_scope(tenant_id):
        drafts = {
            service: _draft(provider, environment, needed=service in repos.values())
            for service, provider in registry.PROVIDERS.items()
        }
    seed = Seed({service: draft for service, draft in drafts.items() if draft}, dict(repos))
    seed.addresses = [
        draft.api_url
        for service, draft in seed.connections.items()
        if environment.get(registry.PROVIDERS[service].api_url_variable, "").strip()
    ]
    for service, provider in registry.forges().items():
        if draft := seed.connections.get(service):
            workspace = provider.client(tenant_id, draft).look_up([repo for repo in repos if repos[repo] == service])
            draft.workspace = workspace.url_key
            seed.found |= workspace.repositories
            seed.problems |= workspace.problems
    return seed


def store(seed: Seed, grantees: Sequence[Account]) -> None:
    for connection in seed.connections.values():
        access.save_connection(connection)
    for api_url in seed.addresses:
        access.allow_address(api_url)
    for asked_as, found in seed.found.items():
        service = seed.services[asked_as]
        subscription = access.subscribe(NewSubscription(repo=asked_as, service=service))
        names.link_subscription(subscription, found.name, found.forge_id, seed.started_at)
        for account in grantees:
            access.grant(account, NewGrant(scope=found.name, level=Level.WRITE, service=service))


def _draft(provider: Provider, environment: Mapping[str, str], *, needed: bool) -> Connection | None:
    """Returns the connection as the environment would change it, or None if it is neither changed nor needed."""
    service, token_variable = provider.service, provider.token_variable
    variables = {"api_url": provider.api_url_variable, "webhook_secret": provider.webhook_secret_variable}
    given = {name: value for name, variable in variables.items() if (value := environment.get(variable, "").strip())}
    id_variable, secret_variable = provider.app_variables or ("", "")
    client_id, secret, token = (
        environment.get(variable, "").strip() for variable in (id_variable, secret_variable, token_variable)
    )
    if bool(client_id) != bool(secret):
        raise InvalidArgument(f"Set both {id_variable} and {secret_variable}, or neither.")
    if client_id:
        given |= {"client_id": client_id, "secret": provider.read_app_secret(secret)}
    elif token:
        given |= {"client_id": "", "secret": token}
    elif not Connection.objects.filter(service=service).exists():
        if not needed:
            return None
        alternative = f", or {id_variable} with {secret_variable}" if id_variable else ""
        raise InvalidArgument(f"For {service.label}, set {token_variable}{alternative}.")
    try:
        change = ConnectionChange.parse({"service": service, **given})
    except InvalidArgument as refusal:
        name = str(refusal.field)
        raise InvalidArgument(refusal.detail.replace(name, variables.get(name, id_variable), 1)) from None
    _keep_secret_with_address(provider, change)
    return access.draft_connection(change) if given or needed else None


def _keep_secret_with_address(provider: Provider, change: ConnectionChange) -> None:
    """Where an admin chose the address, the operator's secret must not go to it unasked, nor theirs to another."""
    known = [provider.public_api_url, *SeededAddress.objects.values_list("api_url", flat=True)]
    if (stored := Connection.objects.filter(service=provider.service).exclude(api_url__in=known).first()) is None:
        return
    moved = change.api_url not in (None, stored.api_url)
    if (change.secret and not change.api_url) or (moved and not change.secret):
        raise InvalidArgument(
            f"An admin has connected {stored} at {stored.api_url}. To replace that, set {provider.api_url_variable} "
            "together with the credentials."
        )
