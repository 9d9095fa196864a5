"""Connections, subscriptions and grants."""

from django.db.models import F
from django.utils import timezone

from compass.accounts.models import Account
from compass.core.encryption import encrypt
from compass.core.errors import Conflict, FailedPrecondition, InvalidArgument
from forge.clients import github, linear
from forge.clients.failures import PermanentError
from forge.models import Connection, Grant, Issue, PullRequest, Service, Subscription
from forge.schemas import ConnectionChange, NewGrant, NewSubscription
from forge.services.news import lock_rows

PUBLIC_API_URLS = {
    Service.GITHUB: github.PUBLIC_API_URL,
    Service.LINEAR: linear.PUBLIC_API_URL,
    Service.TRUNK: "https://api.trunk.io/v1",
}


def draft_connection(change: ConnectionChange) -> Connection:
    """The connection as it would be, unsaved, so that it can be tried first."""
    stored = Connection.objects.filter(service=change.service).first()
    connection = stored or Connection(service=change.service, api_url=PUBLIC_API_URLS[change.service])
    connection.api_url = change.api_url or connection.api_url
    client_id = connection.client_id if change.client_id is None else change.client_id
    if change.secret:
        _check_secret(change.service, client_id, change.secret)
        connection.client_id, connection.secret, connection.access_token = client_id, encrypt(change.secret), ""
    elif not stored or client_id != connection.client_id:
        raise InvalidArgument(f"The {connection} connection needs its token, key or secret.", "secret")
    if change.webhook_secret is not None:
        connection.webhook_secret = change.webhook_secret and encrypt(change.webhook_secret)
    return connection


def connect(change: ConnectionChange, *, new: bool = False) -> Connection:
    if new and Connection.objects.filter(service=change.service).exists():
        raise Conflict(f"There is a {change.service.label} connection already. Change that one.", "service")
    return save_connection(draft_connection(change))


def save_connection(connection: Connection) -> Connection:
    retry_failing()  # First, because a sweep that ends locks its subscription and then the connection.
    connection.save()
    return connection


def retry_failing() -> None:
    """Something changed that may have been the cause."""
    Subscription.objects.filter(last_error_at__isnull=False).exclude(last_success_at__gt=F("last_error_at")).update(
        next_sweep_at=timezone.now()
    )


def set_workspace(url_key: str) -> None:
    Connection.objects.filter(service=Service.LINEAR).exclude(workspace=url_key).update(workspace=url_key)


def subscribe(new: NewSubscription) -> Subscription:
    """Repeatable. The first sweep follows within seconds."""
    if not Connection.objects.filter(service=Service.of(new.repo)).exists():
        raise FailedPrecondition(f"Add a {Service.of(new.repo).label} connection before subscribing {new.repo}.")
    return Subscription.objects.get_or_create(repo=new.repo)[0]


def unsubscribe(subscription: Subscription) -> None:
    """Its rows would never be refreshed again, so only those that an agent owns are kept."""
    lock_rows()
    subscription.delete()
    for model in (PullRequest, Issue):
        model.objects.filter(repo=subscription.repo, owner=None).delete()


def grant(account: Account, new: NewGrant, *, replacing: Grant | None = None) -> Grant:
    """Sets the account's level on that scope."""
    if replacing is None:
        return Grant.objects.update_or_create(account=account, scope=new.scope, defaults={"level": new.level})[0]
    if Grant.objects.filter(account=account, scope=new.scope).exclude(pk=replacing.pk).exists():
        raise Conflict(f"@{account} already has a grant on {new.scope}. Change that one.", "scope")
    replacing.account, replacing.scope, replacing.level = account, new.scope, new.level
    replacing.save()
    return replacing


def _check_secret(service: Service, client_id: str, secret: str) -> None:
    if service == Service.TRUNK and client_id:
        raise InvalidArgument("Trunk takes a token and no client id.", "client_id")
    if service == Service.GITHUB and client_id:
        try:
            github.AppKey(client_id, secret).load()
        except PermanentError as refusal:
            raise InvalidArgument(str(refusal), "secret") from None
    elif "PRIVATE KEY" in secret:
        raise InvalidArgument("A private key goes with the id of its GitHub App.", "client_id")
    elif not all("!" <= character <= "~" for character in secret):
        raise InvalidArgument(f"The {service.label} token holds a space or a character that no token has.", "secret")
