"""Adds, replaces and removes a tenant's connections for its admins. A credential is tried before it is saved."""

from django.utils import timezone

from compass.accounts.models import Account
from compass.accounts.services import lock_as_admin, require_admin
from compass.core.errors import FailedPrecondition, InvalidArgument
from compass.core.tenancy import tenant_scope
from forge.models import Connection, Service, Subscription
from forge.providers import registry
from forge.providers.errors import ForgeError
from forge.providers.types import Standing
from forge.schemas import ConnectionChange
from forge.services import access, audit
from forge.services.changes import lock_rows
from forge.setup import hosts, selectors, trial
from forge.setup.schemas import CheckedConnection


def connect(admin: Account, change: ConnectionChange) -> Connection:
    """Calls the service, so it runs outside any transaction. Any refusal leaves the stored connection as it was."""
    require_admin(admin)
    with tenant_scope(admin.tenant_id):
        if change.webhook_secret is not None and not change.secret:  # There is nothing new to try.
            return set_webhook_secret(admin, change)
        stored = Connection.objects.filter(service=change.service).first()
        draft = _draft(change, stored)
        subscriptions = list(Subscription.objects.filter(service=change.service).order_by("repo"))
    try:
        standing = trial.run(admin.tenant_id, draft, subscriptions)
    except FailedPrecondition as refusal:
        outcome = "The stored connection stays as it was." if stored else "Nothing was saved."
        raise FailedPrecondition(f"{refusal.detail} {outcome}") from None
    with tenant_scope(admin.tenant_id):
        return _save(admin, change, draft, standing)


def set_webhook_secret(admin: Account, change: ConnectionChange) -> Connection:
    """For a change that brings no credentials."""
    require_admin(admin)
    lock_rows()
    draft = _draft(change, Connection.objects.filter(service=change.service).first())
    audit.record(admin, "set_webhook_secret", change.service, "")
    return access.save_connection(draft)


def disconnect(admin: Account, service: Service) -> None:
    """Erases the credentials. Subscriptions, grants and stored rows stay, so that connecting again resumes them."""
    lock_as_admin(admin)  # A sign-in through its App takes this lock too before it is stored.
    lock_rows()
    connection = selectors.access_connection(admin, service)
    audit.record(admin, "disconnect", service, connection.api_url)
    connection.delete()


def check(connection: Connection) -> CheckedConnection:
    """Asks the service how the stored credentials stand. It runs outside any transaction."""
    try:
        standing = registry.PROVIDERS[connection.service].standing(connection.tenant_id, connection)
    except ForgeError as error:
        raise FailedPrecondition(trial.explain(connection, error)) from None
    return CheckedConnection(
        **dict(selectors.describe_connection(connection)),
        account=standing.account,
        expires_at=standing.expires_at,
        rate_limits=[each._asdict() for each in standing.rate_limits],
        warning=str(standing.problem or ""),
    )


def _draft(change: ConnectionChange, stored: Connection | None) -> Connection:
    provider = registry.PROVIDERS[change.service]
    api_url = change.api_url and provider.tidy_address(change.api_url)
    if stored and api_url == provider.tidy_address(stored.api_url):
        api_url = None  # It keeps its spelling, to which people's own tokens are tied.
    if api_url:
        hosts.require_allowed(provider, api_url)
    if stored and api_url and not change.secret:
        raise InvalidArgument(
            "A stored secret is never sent to another address. Enter it again with this one.", "token"
        )
    if change.webhook_secret and change.service not in registry.forges():
        raise InvalidArgument(f"Compass takes no webhooks from {change.service.label}.", "webhook_secret")
    try:
        return access.draft_connection(change.model_copy(update={"api_url": api_url}))
    except InvalidArgument as refusal:
        if refusal.field == "secret":  # Callers here know it by another name.
            refusal.field = "private_key" if change.client_id else "token"
        raise


def _save(admin: Account, change: ConnectionChange, tried: Connection, standing: Standing) -> Connection:
    """Another admin may have changed the row during the trial, so the address is saved together with its secret."""
    lock_as_admin(admin)
    lock_rows()
    connection = Connection.objects.filter(service=tried.service).first() or Connection(service=tried.service)
    if not change.secret and connection.secret != tried.secret:
        raise FailedPrecondition("The connection was replaced or removed while it was tried. Nothing was saved.")
    if connection.api_url != tried.api_url:
        connection.last_webhook_at = None
    connection.api_url, connection.client_id, connection.secret = tried.api_url, tried.client_id, tried.secret
    connection.access_token, connection.workspace = "", standing.workspace
    connection.last_success_at = timezone.now()
    if change.webhook_secret is not None:
        connection.webhook_secret = tried.webhook_secret
    audit.record(admin, "connect", tried.service, tried.api_url)
    return access.save_connection(connection)
