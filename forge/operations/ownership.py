"""Records an agent as the owner of what Compass created for it, even if the forge's reply was lost."""

import logging

from compass.accounts.models import Account
from compass.core.tenancy import tenant_scope
from compass.refs import Ref
from forge.models import Intent, Row
from forge.operations import bodies
from forge.operations.call import ForgeCall
from forge.operations.once import earliest
from forge.operations.outputs import Written
from forge.providers import registry
from forge.providers.errors import ForgeError, PermanentError
from forge.providers.types import Created
from forge.services import intents, rows
from forge.sync.items import read_one

logger = logging.getLogger(__name__)


def find(intent: Intent) -> Created | None:
    return registry.tracker(intent.tenant_id, intent.service).find_created(
        intent.repo, bodies.key(intent.pk), since=earliest(intent), head_branch=intent.head_branch
    )


def finish(call: ForgeCall, creation: Created) -> Written:
    try:
        row = _record(call.account, call.service, creation)
    except ForgeError as error:
        raise call.failure(error, after=f"{creation} was created, but could not be read back.") from None
    return Written(ref=row.ref, url=row.url, summary=f"Created {row.ref}.")


def record_lost_owners(tenant_id: int) -> None:
    """Finds what unfinished calls created, in case their agents never retry them."""
    with tenant_scope(tenant_id):
        due = intents.with_owner_due()
    for intent in due:
        try:
            if creation := find(intent):
                _record(intent.agent, intent.service, creation)
        except ForgeError as error:
            logger.warning("Could not look for what @%s created in %s: %s", intent.agent.handle, intent.repo, error)
            if not isinstance(error, PermanentError):
                return
        else:
            with tenant_scope(tenant_id):
                intents.owner_settled(intent)


def _record(agent: Account, service: str, creation: Created) -> Row:
    if isinstance(creation, Ref):
        return read_one(agent.tenant_id, service, creation, owner=agent)
    with tenant_scope(agent.tenant_id):
        return rows.store_issue(creation, owner=agent, service=service)
