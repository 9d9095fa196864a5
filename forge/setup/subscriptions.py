"""Subscribes repositories and teams, and gives grants, for a tenant's admins."""

from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from compass.accounts.models import Account
from compass.accounts.selectors import account_named
from compass.accounts.services import require_admin
from compass.core.celery import enqueue
from compass.core.errors import FailedPrecondition, InvalidArgument, NotFound
from compass.core.tenancy import tenant_scope
from compass.refs import is_repository
from forge import tasks
from forge.grants import GrantScope
from forge.models import Grant, Level, Service, Subscription
from forge.providers import registry
from forge.providers.errors import ForgeError, NotFoundError
from forge.providers.types import RepositoryInfo
from forge.schemas import NewGrant, NewSubscription
from forge.services import access, audit, names
from forge.setup import selectors
from forge.setup.schemas import GrantRequest, Subscribed


class Found(NamedTuple):
    """What a forge said of a name."""

    service: Service
    asked_as: str
    asked_at: datetime
    repository: RepositoryInfo
    warning: str


def look_up(admin: Account, new: NewSubscription) -> Found:
    """Asks the forge, so it runs outside any transaction. It refuses what Compass could not follow."""
    require_admin(admin)
    with tenant_scope(admin.tenant_id):
        service = registry.service_of(new.repo, new.service)
        connection = access.connection_for(service, new.repo)
    asked_at = timezone.now()
    try:
        workspace = registry.forges()[service].client(admin.tenant_id, connection).look_up([new.repo])
    except NotFoundError as refusal:
        raise NotFound(str(refusal), "repo") from None
    except ForgeError as error:
        raise FailedPrecondition(f"{new.repo} was not subscribed. {error}") from None
    problem = next(iter(workspace.problems.values()), None)
    if problem and problem.fatal:
        raise FailedPrecondition(f"{new.repo} was not subscribed. {problem}")
    return Found(service, new.repo, asked_at, workspace.repositories[new.repo], str(problem or ""))


def subscribe(admin: Account, found: Found, own_level: Level | None) -> Subscribed:
    """Repeatable. With `own_level`, the admin gets a grant: they read without one, but their agents do not."""
    require_admin(admin)
    service, name = found.service, found.repository.name
    # First, so that a subscription under the name that was asked for follows the rename and is not made twice.
    names.record_repository(name, found.repository.forge_id, found.asked_at, asked_as=found.asked_as, service=service)
    subscription = access.subscribe(NewSubscription(repo=name, service=service))
    names.link_subscription(subscription, name, found.repository.forge_id, found.asked_at)
    audit.record(admin, "subscribe", name, service)
    if own_level and not GrantScope(admin.pk, None).allows(service, name, own_level):
        grant(admin, GrantRequest(account=admin.handle, repo=name, level=own_level, service=service))
    enqueue(tasks.start_what_is_due, admin.tenant_id)
    (described,) = selectors.describe_subscriptions([subscription])
    return Subscribed(**dict(described), warning=found.warning)


def unsubscribe(admin: Account, subscription_id: int) -> None:
    """Its grants stay, as they also open the forge tools."""
    subscription = selectors.access_subscription(admin, subscription_id)
    audit.record(admin, "unsubscribe", subscription.repo, subscription.service)
    access.unsubscribe(subscription)


def grant(admin: Account, new: GrantRequest) -> Grant:
    """Changes the level of a grant that the account has on that scope."""
    require_admin(admin)
    account = account_named(new.account, "account")
    if account.retired_at:
        state = "retired" if account.is_agent else "deactivated"
        raise FailedPrecondition(f"@{account} is {state}, and can use no grant.", "account")
    given = access.grant(account, NewGrant(scope=new.repo, level=new.level, service=new.service or _forge_of(new.repo)))
    audit.record(admin, "grant", given.scope, f"{given.level} for @{account}")
    return given


def revoke(admin: Account, grant_id: int) -> None:
    require_admin(admin)
    if (held := Grant.objects.select_related("account").filter(pk=grant_id).first()) is None:
        raise NotFound("There is no such grant.")
    audit.record(admin, "revoke_grant", held.scope, f"{held.level} for @{held.account}")
    held.delete()


def _forge_of(scope: str) -> Service | None:
    """`owner/*` is on the forge that has that owner's subscriptions. None leaves the choice to the registry."""
    if not is_repository(scope):
        _refuse_an_owner(scope)
    if not scope.endswith("/*"):
        return None
    services = set(Subscription.objects.filter(repo__startswith=scope[:-1]).values_list("service", flat=True))
    if len(services) > 1:
        raise FailedPrecondition(f"{scope} has repositories on more than one forge. Say which is meant.", "service")
    return Service(services.pop()) if services else None


def _refuse_an_owner(key: str) -> None:
    """An owner's bare name looks like a team's key, and a grant on that would open nothing."""
    scope, subscribed = f"{key.lower()}/*", Subscription.objects.all()
    if subscribed.filter(repo__startswith=scope[:-1]).exists() and not subscribed.filter(repo=key).exists():
        raise InvalidArgument(f"No team {key} is subscribed. For that owner's repositories, write {scope}.", "repo")
