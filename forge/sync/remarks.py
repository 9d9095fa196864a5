"""Fetches the text of a pull request's new reviews and comments, if there is an agent to pass it on to."""

import logging
from collections.abc import Callable

from compass.core.tenancy import tenant_scope
from forge import events
from forge.models import PullRequest
from forge.observations import PullRequestObservation, Remark
from forge.providers import registry
from forge.providers.errors import PermanentError
from forge.services import rows

logger = logging.getLogger(__name__)

MOST_READ = 50
"""Of one pull request at one reading. Older ones are only counted."""

FollowerSource = Callable[[PullRequest], bool]

FOLLOWER_SOURCES: list[FollowerSource] = []


def follower_source(function: FollowerSource) -> FollowerSource:
    """Registers a function that says, in a tenant scope, whether any agent is to be told about a pull request."""
    FOLLOWER_SOURCES.append(function)
    return function


def read_new(tenant_id: int, service: str, seen: PullRequestObservation) -> list[Remark]:
    """Runs outside any transaction. A passing failure is raised, lest a remark count as heard without its text."""
    if not seen.remark_times:
        return []
    with tenant_scope(tenant_id):
        stored = PullRequest.objects.filter(service=service, forge_id=seen.forge_id).first()
        before = stored or rows.at_its_opening(seen, service)
        ids = events.unheard(before, seen) if before else []
        if not ids or (stored and not any(source(stored) for source in FOLLOWER_SOURCES)):
            return []
    try:
        return registry.code_host(tenant_id, service).read_remarks(seen.ref, ids[-MOST_READ:])
    except PermanentError as error:
        logger.warning("Could not read what was said on %s: %s", seen.ref, error)
        return []
