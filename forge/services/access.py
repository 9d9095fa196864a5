"""Connections, subscriptions and grants."""

from typing import Any

from django.db.models import F
from django.utils import timezone

from compass.accounts.models import Account
from compass.core.encryption import encrypt
from compass.core.errors import Conflict, FailedPrecondition, InvalidArgument
from forge.models import Connection, Grant, Issue, PullRequest, SeededAddress, Service, Subscription
from forge.providers import registry
from forge.schemas import ConnectionChange, NewGrant, NewSubscription
from forge.services import names
from forge.services.changes import lock_rows


def draft_connection(change: ConnectionChange) -> Connection:
    """Returns the changed connection without saving it, so that it can be tried first."""
    provider = registry.PROVIDERS[change.service]
    stored = Connection.objects.filter(service=change.service).first()
    connection = stored or Connection(service=change.service, api_url=provider.public_api_url)
    connection.api_url = change.api_url or connection.api_url
    if not connection.api_url:
        where = f"Give yours in Settings, under Connections, or set {provider.api_url_variable} for seed_forges."
        raise InvalidArgument(f"{connection} has no public address. {where}", "api_url")
    client_id = connection.client_id if change.client_id is None else change.client_id
    if change.secret:
        provider.check_secret(client_id, change.secret)
        connection.client_id, connection.secret, connection.access_token = client_id, encrypt(change.secret), ""
    elif not stored or client_id != connection.client_id:
        raise InvalidArgument(f"The {connection} connection needs its token, key or secret.", "secret")
    if change.webhook_secret is not None:
        connection.webhook_secret = change.webhook_secret and encrypt(change.webhook_secret)
    return connection


def connect(change: ConnectionChange, *, new: bool = False) -> Connection:
    """For the operator, who may give any address. Nothing is tried. An admin's change goes through `forge.setup`."""
    if new and Connection.objects.filter(service=change.service).exists():
        raise Conflict(f"There is a {change.service.label} connection already. Change that one.", "service")
    if change.api_url:
        allow_address(change.api_url)
    return save_connection(draft_connection(change))


def allow_address(api_url: str) -> None:
    SeededAddress.objects.get_or_create(api_url=api_url)


def save_connection(connection: Connection) -> Connection:
    lock_rows()  # `subscribe` may follow, and a rename takes this lock before it changes a subscription.
    retry_failing()  # Before the save, because a sweep locks its subscription and then the connection.
    connection.save()
    return connection


def retry_failing() -> None:
    """Makes every failing subscription due now, after a change that may have removed the cause."""
    Subscription.objects.filter(last_error_at__isnull=False).exclude(last_success_at__gt=F("last_error_at")).update(
        next_sweep_at=timezone.now()
    )


def set_workspace(url_key: str) -> None:
    Connection.objects.filter(service=registry.team_tracker()).exclude(workspace=url_key).update(workspace=url_key)


def subscribe(new: NewSubscription) -> Subscription:
    """Repeatable. The first sweep follows within seconds."""
    service = registry.service_of(new.repo, new.service)
    connection_for(service, new.repo)
    lock_rows()
    subscription, created = Subscription.objects.get_or_create(repo=new.repo, defaults={"service": service})
    if subscription.service != service:
        taken = Service(subscription.service).label
        raise Conflict(f"{new.repo} is subscribed on {taken}, and one name can be on only one forge.", "repo")
    if created:
        names.assign_name(new.repo, service)
    return subscription


def connection_for(service: Service, repo: str) -> Connection:
    if connection := Connection.objects.filter(service=service).first():
        return connection
    raise FailedPrecondition(f"Add a {service.label} connection before subscribing {repo}.")


def unsubscribe(subscription: Subscription) -> None:
    """Also deletes its rows, which would go stale, except those that an agent owns."""
    lock_rows()
    subscription.delete()
    for model in (PullRequest, Issue):
        model.objects.filter(service=subscription.service, repo=subscription.repo, owner=None).delete()


def grant(account: Account, new: NewGrant, *, replacing: Grant | None = None) -> Grant:
    """Sets the account's level on that scope."""
    service = registry.service_of(new.scope, new.service)
    key: dict[str, Any] = {"account": account, "service": service, "scope": new.scope}
    if replacing is None:
        return Grant.objects.update_or_create(**key, defaults={"level": new.level})[0]
    if Grant.objects.filter(**key).exclude(pk=replacing.pk).exists():
        raise Conflict(f"@{account} already has a grant on {new.scope}. Change that one.", "scope")
    replacing.account, replacing.service, replacing.scope, replacing.level = account, service, new.scope, new.level
    replacing.save()
    return replacing
