"""An agent owns what Compass created for it, even when the forge's answer never arrived."""

import logging

from compass.accounts.models import Account
from compass.core.tenancy import tenant_scope
from compass.refs import Ref
from forge import connections
from forge.calls import bodies
from forge.calls.once import earliest
from forge.calls.outputs import Written
from forge.calls.visit import Visit
from forge.clients.failures import ForgeError, PermanentError
from forge.clients.github.posts import Posts
from forge.github.refresh import read_one
from forge.models import Intent, Row, Service
from forge.observations import IssueObservation
from forge.services import intents, rows

logger = logging.getLogger(__name__)

Creation = Ref | IssueObservation
"""GitHub's answer has too little for a row, and Linear's has it all."""


def find(intent: Intent) -> Creation | None:
    if Service.of(intent.repo) == Service.LINEAR:
        return next(connections.linear(intent.tenant_id).issues_by_id([str(intent.pk)]), None)
    posts = Posts(connections.github(intent.tenant_id).api)
    if intent.head_branch:
        candidates = posts.pull_requests_from(intent.repo, intent.head_branch)
    else:
        candidates = posts.issues_since(intent.repo, earliest(intent))
    numbers = [number for number, post in candidates.items() if bodies.bears(post, intent.pk)]
    return Ref(intent.repo, min(numbers)) if numbers else None


def finish(visit: Visit, creation: Creation) -> Written:
    try:
        row = _record(visit.account, creation)
    except ForgeError as error:
        raise visit.failure(error, after=f"{creation} was created, but could not be read back.") from None
    return Written(ref=row.ref, url=row.url, summary=f"Created {row.ref}.")


def record_lost_owners(tenant_id: int) -> None:
    """For the agent that never sends its call again."""
    with tenant_scope(tenant_id):
        due = intents.with_owner_due()
    for intent in due:
        try:
            if creation := find(intent):
                _record(intent.agent, creation)
        except ForgeError as error:
            logger.warning("Could not look for what @%s created in %s: %s", intent.agent.handle, intent.repo, error)
            if not isinstance(error, PermanentError):
                return
        else:
            with tenant_scope(tenant_id):
                intents.owner_settled(intent)


def _record(agent: Account, creation: Creation) -> Row:
    if isinstance(creation, Ref):
        return read_one(agent.tenant_id, creation, owner=agent)
    with tenant_scope(agent.tenant_id):
        return rows.store_issue(creation, owner=agent)
