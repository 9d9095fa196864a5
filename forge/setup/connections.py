"""Adds, replaces and removes a tenant's connections for its admins. A credential is tried before it is saved."""

from compass.accounts.models import Account
from compass.core.errors import FailedPrecondition, InvalidArgument, PermissionDenied
from compass.core.tenancy import tenant_scope
from forge.models import Connection
from forge.providers import registry
from forge.providers.errors import ForgeError
from forge.schemas import ConnectionChange
from forge.services import access, audit
from forge.services.changes import lock_rows
from forge.setup import hosts


def connect(admin: Account, change: ConnectionChange) -> Connection:
    """Calls the service, so it runs outside any transaction. Any refusal leaves the stored connection as it was."""
    if not admin.is_admin:
        raise PermissionDenied("Only a tenant admin can change a connection.")
    provider = registry.PROVIDERS[change.service]
    with tenant_scope(admin.tenant_id):
        stored = Connection.objects.filter(service=change.service).first()
        draft = access.draft_connection(change)
        hosts.require_allowed(provider, draft.api_url)
    if stored and stored.api_url != draft.api_url and not change.secret:
        raise InvalidArgument("A stored secret is never sent to another address. Enter it again.", "secret")
    if forge := registry.forges().get(change.service):
        try:
            draft.workspace = forge.client(admin.tenant_id, draft).look_up([]).url_key
        except ForgeError as error:
            raise FailedPrecondition(f"{error} Nothing was changed.") from None
    with tenant_scope(admin.tenant_id):
        lock_rows()
        draft.pk = Connection.objects.filter(service=change.service).values_list("pk", flat=True).first()
        audit.record(admin, "connect", change.service, draft.api_url)
        return access.save_connection(draft)
