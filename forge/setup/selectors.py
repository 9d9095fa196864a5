"""A tenant's connections, subscriptions and grants, as its admins read them. Nothing here holds a secret."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Count

from compass.accounts.models import Account
from compass.accounts.services import require_admin
from compass.core import paging
from compass.core.errors import NotFound, Unimplemented
from forge import webhooks
from forge.models import Connection, Grant, HealthTracked, Issue, PullRequest, Service, Subscription
from forge.models.rows import OPEN
from forge.providers import registry
from forge.setup import listings
from forge.setup.schemas import (
    ConnectionOut,
    GrantOut,
    Health,
    RepositoryQuery,
    SubscriptionOut,
    VisibleRepository,
    VisibleRepositoryPage,
)

LARGEST_PAGE = 500


def service_named(name: str) -> Service:
    if (provider := registry.PROVIDERS.get(name.strip().lower())) is None:
        raise NotFound(f"There is no such service. They are: {', '.join(registry.PROVIDERS)}.", "service")
    return provider.service


def connections(admin: Account) -> list[Connection]:
    """In the order of the providers."""
    require_admin(admin)
    stored = {each.service: each for each in Connection.objects.select_related("tenant")}
    return [stored[service] for service in registry.PROVIDERS if service in stored]


def access_connection(admin: Account, service: Service) -> Connection:
    for connection in connections(admin):
        if connection.service == service:
            return connection
    raise NotFound(f"There is no {service.label} connection.", "service")


def access_forge(admin: Account, service: Service) -> Connection:
    connection = access_connection(admin, service)
    if service not in registry.forges():
        raise Unimplemented(f"{service.label} has no repositories or teams.", "service")
    return connection


def describe_connection(connection: Connection) -> ConnectionOut:
    is_forge = connection.service in registry.forges()
    return ConnectionOut(
        service=connection.service,
        api_url=connection.api_url,
        client_id=connection.client_id,
        webhook_url=webhooks.address(connection, connection.tenant) if is_forge else None,
        accepts_webhooks=bool(connection.webhook_secret),
        last_webhook_at=connection.last_webhook_at,
        **_health(connection),
    )


def visible_page(service: Service, visible: listings.Visible, query: RepositoryQuery) -> VisibleRepositoryPage:
    after = paging.read_cursor(query.cursor, str) if query.cursor else ""
    found = [each for each in listings.matching(visible.repositories, query.query) if each.name > after]
    shown, cursor = paging.split(found, min(query.limit, LARGEST_PAGE), lambda each: each.name)
    subscribed = set(Subscription.objects.filter(service=service).values_list("repo", flat=True))
    results = [
        VisibleRepository(repo=name, description=description, archived=archived, subscribed=name in subscribed)
        for name, description, archived in shown
    ]
    return VisibleRepositoryPage(results=results, next=cursor, complete=visible.complete)


def subscriptions(admin: Account) -> list[Subscription]:
    require_admin(admin)
    return list(Subscription.objects.select_related("repository").order_by("repo"))


def access_subscription(admin: Account, subscription_id: int) -> Subscription:
    require_admin(admin)
    if subscription := Subscription.objects.filter(pk=subscription_id).first():
        return subscription
    raise NotFound("There is no such subscription.")


def describe_subscriptions(rows: Sequence[Subscription]) -> list[SubscriptionOut]:
    pull_requests, issues = (_count_open(model, [each.repo for each in rows]) for model in (PullRequest, Issue))
    return [
        SubscriptionOut(
            id=each.pk,
            service=each.service,
            repo=each.repo,
            synced=bool(each.cursor or each.repaired_at),
            pull_requests=pull_requests.get((each.service, each.repo), 0),
            issues=issues.get((each.service, each.repo), 0),
            **_health(each),
        )
        for each in rows
    ]


def grants(admin: Account) -> list[GrantOut]:
    """Leaves out those of retired agents, which pile up and open nothing."""
    require_admin(admin)
    held = Grant.objects.exclude(account__owner__isnull=False, account__retired_at__isnull=False)
    return [describe_grant(each) for each in held.select_related("account").order_by("scope", "account__handle")]


def describe_grant(grant: Grant) -> GrantOut:
    return GrantOut(
        id=grant.pk,
        account=grant.account.handle,
        service=grant.service,
        repo=grant.scope,
        level=grant.level,
        active=grant.account.is_active,
    )


def _count_open(model: type[PullRequest] | type[Issue], repos: list[str]) -> dict[tuple[str, str], int]:
    counts = model.objects.filter(OPEN, repo__in=repos).values_list("service", "repo").annotate(Count("pk"))
    return {(service, repo): count for service, repo, count in counts}


def _health(watched: HealthTracked) -> dict[str, Any]:
    return {
        "health": Health.FAILING
        if watched.is_failing
        else Health.WORKING
        if watched.last_success_at
        else Health.UNREAD,
        "last_success_at": watched.last_success_at,
        "last_error_at": watched.last_error_at,
        "last_error": watched.last_error,
    }
