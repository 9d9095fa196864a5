"""Sets a tenant's forges up from the operator's environment. Everything is tried before anything is stored."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from django.utils import timezone

from compass.accounts.models import Account
from compass.core.errors import InvalidArgument
from compass.core.tenancy import tenant_scope
from forge import connections
from forge.clients.linear.client import find_team
from forge.models import Connection, Level, Service
from forge.schemas import ConnectionChange, NewGrant, NewSubscription
from forge.services import access, names

CREDENTIALS = {
    Service.GITHUB: ("COMPASS_GITHUB_APP_ID", "COMPASS_GITHUB_PRIVATE_KEY_FILE", "COMPASS_GITHUB_TOKEN"),
    Service.LINEAR: ("COMPASS_LINEAR_CLIENT_ID", "COMPASS_LINEAR_CLIENT_SECRET", "COMPASS_LINEAR_API_KEY"),
    Service.TRUNK: ("", "", "COMPASS_TRUNK_TOKEN"),
}
"""The variables that hold an application's id and its secret, and the one for a plain token."""


@dataclass
class Seed:
    connections: dict[Service, Connection]
    started_at: datetime = field(default_factory=timezone.now)
    found: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each repository or team as it was asked for, its present name and its id."""


def split_list(text: str, tidy: Callable[[str], str], option: str) -> list[str]:
    try:
        return list(dict.fromkeys(tidy(entry) for entry in re.findall(r"[^\s,;]+", text)))
    except ValueError as error:
        raise InvalidArgument(f"Each entry of {option} {error}.") from None


def try_out(tenant_id: int, environment: Mapping[str, str], repos: Sequence[str]) -> Seed:
    """`repos` are repositories and teams. Raises `CompassError` for a mistake, and `ForgeError` for a refusal."""
    needed = {Service.of(repo) for repo in repos}
    with tenant_scope(tenant_id):
        drafts = {service: _draft(service, environment, service in needed) for service in Service}
    seed = Seed({service: draft for service, draft in drafts.items() if draft})
    if draft := seed.connections.get(Service.GITHUB):
        github = connections.github(tenant_id, draft)
        seed.found |= {repo: github.locate(repo) for repo in repos if Service.of(repo) == Service.GITHUB}
        if Service.GITHUB not in needed:
            github.api.check_credential()
    if draft := seed.connections.get(Service.LINEAR):
        organization, teams = connections.linear(tenant_id, draft).workspace()
        draft.workspace = organization.url_key
        seed.found |= {key: (key, find_team(teams, key).id) for key in repos if Service.of(key) == Service.LINEAR}
    return seed


def store(seed: Seed, grantees: Sequence[Account]) -> None:
    for connection in seed.connections.values():
        access.save_connection(connection)
    for asked_as, (name, forge_id) in seed.found.items():
        names.place_subscription(access.subscribe(NewSubscription(repo=asked_as)), name, forge_id, seed.started_at)
        for account in grantees:
            access.grant(account, NewGrant(scope=name, level=Level.WRITE))


def _draft(service: Service, environment: Mapping[str, str], needed: bool) -> Connection | None:
    variables = {name: f"COMPASS_{service.name}_{name.upper()}" for name in ("api_url", "webhook_secret")}
    given = {name: value for name, variable in variables.items() if (value := environment.get(variable, "").strip())}
    id_variable, secret_variable, token_variable = CREDENTIALS[service]
    client_id, secret, token = (environment.get(variable, "").strip() for variable in CREDENTIALS[service])
    if bool(client_id) != bool(secret):
        raise InvalidArgument(f"Set both {id_variable} and {secret_variable}, or neither.")
    if client_id:
        given |= {"client_id": client_id, "secret": _read_key(secret) if service == Service.GITHUB else secret}
    elif token:
        given |= {"client_id": "", "secret": token}
    elif not Connection.objects.filter(service=service).exists():
        if not needed:
            return None
        raise InvalidArgument(f"For {service.label}, set {token_variable}, or {id_variable} with {secret_variable}.")
    try:
        change = ConnectionChange.parse({"service": service, **given})
    except InvalidArgument as refusal:
        name = str(refusal.field)
        raise InvalidArgument(refusal.detail.replace(name, variables.get(name, id_variable), 1)) from None
    return access.draft_connection(change) if given or needed else None


def _read_key(path: str) -> str:
    variable = CREDENTIALS[Service.GITHUB][1]
    try:
        key = Path(path).expanduser().read_text(errors="replace")
    except (OSError, RuntimeError) as error:
        # The value is not repeated, as people paste the key itself here.
        reason = getattr(error, "strerror", None) or "no such home folder"
        raise InvalidArgument(f"{variable} should be the path of the App's .pem file: {reason}.") from None
    if not key.strip():
        raise InvalidArgument(f"The file that {variable} names is empty.")
    return key
