"""Tries a connection that is not saved yet, and words why it will not do."""

import time
from collections.abc import Sequence
from itertools import islice

from compass.core.errors import FailedPrecondition
from forge.models import Connection, Subscription
from forge.providers import registry
from forge.providers.base import Tracker
from forge.providers.errors import ForgeError, PermanentError, RateLimitedError
from forge.providers.types import Standing

SECONDS_FOR_SUBSCRIPTIONS = 10
SAMPLES = 3


def run(tenant_id: int, draft: Connection, subscriptions: Sequence[Subscription]) -> Standing:
    """Runs outside any transaction. Raises `FailedPrecondition` with the cause."""
    try:
        standing = registry.PROVIDERS[draft.service].standing(tenant_id, draft)
        if standing.problem and standing.problem.fatal:
            raise FailedPrecondition(str(standing.problem))
        if (forge := registry.forges().get(draft.service)) and not standing.awaits_access:
            _try_reading(forge.client(tenant_id, draft), subscriptions)
    except ForgeError as error:
        raise FailedPrecondition(explain(draft, error)) from None
    return standing


def explain(connection: Connection, error: ForgeError) -> str:
    """Adds the likely cause, which a service's own words seldom give."""
    provider, status = registry.PROVIDERS[connection.service], getattr(error, "status", None)
    if status == 401:
        what = "The id and the secret do not match, or one" if connection.client_id else "It is mistyped, or it"
        return f"{error} {what} has expired or been revoked."
    if status in (400, 403) or isinstance(error, RateLimitedError) or connection.api_url == provider.public_api_url:
        return str(error)
    return f"{error} Check the address, {connection.api_url}. {provider.guide.address_help}"


def _try_reading(client: Tracker, subscriptions: Sequence[Subscription]) -> None:
    """Whatever can be read now must still be. If nothing can, the credentials must read one repository of a few."""
    give_up_at = time.monotonic() + SECONDS_FOR_SUBSCRIPTIONS
    working = [each.repo for each in subscriptions if not each.is_failing]
    for repo in working:
        if refusal := _why_unreadable(client, repo):
            raise FailedPrecondition(f"{refusal} To do without {repo}, unsubscribe it first.")
        if time.monotonic() > give_up_at:
            break
    if working:
        return
    refusals = []
    for repo in [each.repo for each in subscriptions[:SAMPLES]] or [
        each.name for each in islice(client.list_repositories(), SAMPLES)
    ]:
        if not (refusal := _why_unreadable(client, repo)):
            return
        refusals.append(refusal)
    if refusals:
        raise FailedPrecondition(refusals[0] + (" To do without it, unsubscribe it first." if subscriptions else ""))


def _why_unreadable(client: Tracker, repo: str) -> str | None:
    try:
        problem = client.check_access(repo, to_comment=False)
    except PermanentError as refusal:
        return f"These credentials cannot read {repo}. {refusal}"
    return f"These credentials cannot read {repo}. {problem}" if problem and problem.fatal else None
