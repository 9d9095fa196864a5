"""The rows of Settings > Repositories: what can be ticked, and what is subscribed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from boards.workplaces import agents_by_repository
from compass.accounts.models import Account
from compass.core.errors import InvalidArgument
from compass.refs import is_repository
from forge.models import Service, Subscription
from forge.providers import registry
from forge.providers.types import ListedRepository
from forge.schemas import NewSubscription
from forge.setup import listings, selectors
from forge.setup.schemas import GrantOut, SubscriptionOut
from merge_queue.models import MergeQueue
from merge_queue.providers.registry import KINDS
from mirroring import selectors as mirroring
from mirroring.models import Mode


class Choice(NamedTuple):
    service: Service
    repository: ListedRepository
    subscription_id: int | None
    agents: int
    """How many work there."""
    listed: bool
    """False for a name that was typed, or that agents use, and that the forge's list lacks."""


@dataclass(frozen=True)
class Row:
    subscription: SubscriptionOut
    connected: bool
    default_branch: str
    queue: MergeQueue | None
    mode: Mode
    grants: list[GrantOut]
    """Those on the whole owner too."""

    @property
    def holders(self) -> list[str]:
        return sorted({grant.account for grant in self.grants if grant.active})

    @property
    def queue_providers(self) -> list[Service]:
        return [Service(name) for name, kind in KINDS.items() if kind.code_host == self.subscription.service]

    @property
    def queue_provider(self) -> Service | None:
        return Service(self.queue.provider) if self.queue else None


def choices(
    admin: Account, visible: Mapping[Service, listings.Visible | None], subscribed: Sequence[Subscription], query: str
) -> list[Choice]:
    """Where agents work comes first. Ticking does not change the order, so the next click lands where it is aimed."""
    ids = {(each.service, each.repo): each.pk for each in subscribed}
    agents, directory = agents_by_repository(admin), registry.directory()
    found = [
        Choice(service, each, ids.get((service, each.name)), agents[each.name], listed=True)
        for service, listing in visible.items()
        for each in listings.matching(listing.repositories if listing else (), query)
    ]
    listed = {each.repository.name for each in found}
    worked_in = {each.name for each in listings.matching(map(ListedRepository, agents), query)}
    others = {(directory.service_of(name), name) for name in worked_in - listed}
    if (typed := _as_name(query)) and typed not in listed and (is_repository(typed) or not found):
        forges = registry.code_hosts() if is_repository(typed) else [registry.team_tracker()]
        others |= {(Service(service), typed) for service in forges}
    found += [
        Choice(service, ListedRepository(name), ids.get((service, name)), agents[name], listed=False)
        for service, name in others
        if service in visible
    ]
    found.sort(key=lambda each: (each.repository.name, each.service))
    return sorted(found, key=lambda each: (-each.agents, not each.listed, each.repository.archived))


def _as_name(query: str) -> str | None:
    try:
        return NewSubscription.parse({"repo": query}).repo
    except InvalidArgument:
        return None


def rows(
    admin: Account, shown: Sequence[Subscription], connected: Sequence[str], held: Sequence[GrantOut]
) -> list[Row]:
    queues = {each.subscription_id: each for each in MergeQueue.objects.filter(subscription__in=shown)}
    modes = {each.repo: each.mode for each in mirroring.settings(admin).results}
    return [
        Row(
            subscription=described,
            connected=each.service in connected,
            default_branch=(each.repository and each.repository.default_branch) or "main",
            queue=queues.get(each.pk),
            mode=modes.get(each.repo, Mode.OFF),
            grants=[grant for grant in held if grant.service == each.service and grant.repo in _scopes_of(each.repo)],
        )
        for each, described in zip(shown, selectors.describe_subscriptions(shown), strict=True)
    ]


def _scopes_of(repo: str) -> tuple[str, str]:
    return repo, f"{repo.partition('/')[0]}/*"
