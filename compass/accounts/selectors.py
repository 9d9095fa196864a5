from collections.abc import Collection
from typing import Any

from django.conf import settings
from django.db.models import BigIntegerField, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from compass.accounts.models import ACCOUNT_COLUMNS, Account, OidcIdentity, Teammate, Token, Visibility, account_from
from compass.accounts.schemas import AgentOut, Me, tidy_handle
from compass.core import events, prepared
from compass.core.errors import InvalidArgument, NotFound
from compass.core.fence import quoted
from compass.core.models import Tenant

ANY_VIEWER = Account(pk=prepared.Parameter("viewer"))
"""For a `prepared.Query` that is built on a predicate of the viewer's id."""
FEW = 200
"""So many ids are quicker to list than to check one by one."""


def tenant_named(slug: str) -> Tenant:
    if tenant := Tenant.objects.filter(slug=tidy_handle(slug)).first():
        return tenant
    raise NotFound(f"There is no tenant {_shown(slug)}.", "tenant")


def visible_agents(viewer: Account) -> QuerySet[Account]:
    """Returns the agents that this account may see, retired ones included."""
    seen = Visibility.objects.filter(viewer=viewer.pk).values("agent_id")
    # The view alone decides. Testing the owner first only spares PostgreSQL from reading it.
    return Account.objects.filter(Q(owner=viewer.pk) | Q(pk__in=seen), owner__isnull=False)


def seen_one_by_one(viewer: Account) -> QuerySet[Account]:
    """Like `visible_agents`, for a caller that filters out most agents: it reads no row of those."""
    seen = _pairs_of(viewer.pk).filter(agent=OuterRef("pk")).values("agent")[:1]
    return Account.objects.filter(Q(owner=fleet_owner(viewer)) | Q(pk=Subquery(seen)), owner__isnull=False)


def _pairs_of(viewer_id: object) -> QuerySet[Visibility]:
    # Given an equality, PostgreSQL may start from the viewer's channels, and a user has one for every old agent.
    return Visibility.objects.filter(prepared.equals("viewer", viewer_id))


def few_visible_ids(viewer: Account) -> set[int] | None:
    """Returns the ids of `visible_agents`, or None if there are so many that a read had better check each it meets."""
    pairs = _in_sight.first(FEW + 1, viewer=viewer.pk)
    return {agent_id for (agent_id,) in pairs} if len(pairs) <= FEW else None


@prepared.Query
def _in_sight() -> QuerySet[Visibility, Any]:
    return _pairs_of(ANY_VIEWER.pk).values_list("agent")


def handles_of(account_ids: Collection[int]) -> dict[int, str]:
    """The caller has checked who may see these accounts."""
    return dict(_handles(accounts=list(account_ids))) if account_ids else {}


@prepared.Query
def _handles() -> QuerySet[Account, Any]:
    return Account.objects.filter(pk__in=prepared.IdList("accounts")).values_list("pk", "handle")


def fleet_owner(viewer: Account) -> Subquery:
    """The id of the user whose fleet is the viewer's own: an agent's owner, or a user themselves."""
    return Subquery(
        Account.objects.filter(pk=viewer.pk).values_list(Coalesce("owner", "pk", output_field=BigIntegerField()))
    )


def shared_with(user: Account) -> QuerySet[Teammate, int]:
    """Returns the ids of the owners who share their fleet with this user. It also serves as a subquery."""
    return Teammate.objects.filter(user=user.pk).values_list("owner", flat=True)


def sharing_owners(user: Account) -> set[int]:
    """Returns the result of `shared_with`."""
    return {owner_id for (owner_id,) in _sharing_owners(viewer=user.pk)}


_sharing_owners = prepared.Query(lambda: shared_with(ANY_VIEWER))


@events.audience
def viewers_of_agent(agent_id: int, among: Collection[int]) -> Collection[int]:
    return {viewer for (viewer,) in _viewers(agent=agent_id, among=list(among))}


@prepared.Query
def _viewers() -> QuerySet[Account, Any]:
    """Checks each of the few who listen. All who may see an agent include the thousands of old ones beside it."""
    pairs = _pairs_of(OuterRef("pk")).filter(agent=prepared.Parameter("agent"))
    listening = Account.objects.filter(pk__in=prepared.IdList("among"))
    return listening.filter(prepared.finds(pairs)).values_list("pk")


@events.audience
def only_the_account(account_id: int, among: Collection[int]) -> Collection[int]:
    return {account_id}.intersection(among)


@events.audience
def everyone(tenant_id: int, among: Collection[int]) -> Collection[int]:
    return among


def access_agent(viewer: Account, handle: str, field: str | None = None) -> Account:
    if viewer.is_agent and tidy_handle(handle) in ("me", viewer.handle):
        return viewer
    for row in _visible_agent(viewer=viewer.pk, handle=tidy_handle(handle)):
        return account_from(row)
    raise no_agent(handle, field)


@prepared.Query
def _visible_agent() -> QuerySet[Account, Any]:
    return seen_one_by_one(ANY_VIEWER).filter(handle=prepared.Parameter("handle")).values_list(*ACCOUNT_COLUMNS)


def no_agent(handle: str, field: str | None = None) -> NotFound:
    if tidy_handle(handle) == "me":
        return NotFound('"me" is a user, and only agents have boards. Name an agent from the roster.', field)
    return NotFound(f"There is no agent {_shown(handle)} that you can see. The roster lists them.", field)


def access_own_agent(owner: Account, handle: str, field: str | None = None) -> Account:
    if agent := owner.agents.filter(handle=tidy_handle(handle)).first():
        return agent
    raise NotFound(f"@{owner} has no agent {_shown(handle)}.", field)


def access_own_agents(owner: Account, handles: str) -> list[Account]:
    """Returns all of these agents or refuses. `handles` has spaces or commas between them."""
    wanted = [tidy_handle(handle) for handle in handles.replace(",", " ").split()]
    if not wanted:
        raise InvalidArgument("Name at least one agent.", "agents")
    found = {agent.handle: agent for agent in owner.agents.filter(handle__in=wanted)}
    return [found.get(handle) or access_own_agent(owner, handle, "agents") for handle in sorted(set(wanted))]


def access_user(handle: str, field: str | None = None) -> Account:
    """Returns a user who is not retired. Every user of a tenant may name every other."""
    if user := Account.objects.filter(handle=tidy_handle(handle), owner=None, retired_at=None).first():
        return user
    raise NotFound(f"There is no user {_shown(handle)}. A tenant admin creates users.", field)


def has_joined() -> Q:
    """A condition on users: they have signed in, or have been given a token that they may have used."""
    callable_with = Token.objects.filter(account=OuterRef("pk")).exclude(kind__in=Token.LINKS)
    return Q(last_login__isnull=False) | Q(Exists(callable_with))


def linked_identities() -> QuerySet[OidcIdentity]:
    """Returns those that can sign in: not unlinked, and at the provider that the server has now."""
    return OidcIdentity.objects.filter(issuer=settings.OIDC_ISSUER or "", unlinked_at=None)


def access_agent_to_give(actor: Account, handle: str) -> Account:
    """Returns an agent whose owner is to change. A tenant admin may name any, as in the admin."""
    agents = Account.objects.filter(handle=tidy_handle(handle), owner__isnull=False)
    return (agents.first() if actor.is_admin else None) or access_own_agent(actor, handle)


def account_named(handle: str, field: str | None = None) -> Account:
    """Returns any account, visible or not. It is for commands, which the server's operator runs."""
    if account := Account.objects.filter(handle=tidy_handle(handle)).first():
        return account
    raise NotFound(f"There is no account {_shown(handle)}.", field)


def me(account: Account, *, by_enrolment_key: bool = False) -> Me:
    return Me(
        handle=account.handle,
        kind="enrolment_key" if by_enrolment_key else "agent" if account.is_agent else "user",
        display_name=account.display_name,
        tenant=account.tenant.slug,
        admin=account.is_admin and not by_enrolment_key,
        owner=account.owner.handle if account.owner else None,
        parent=account.parent.handle if account.parent else None,
        presence=account.presence if account.is_agent else None,
        last_seen_at=account.last_seen_at,
        activity=account.activity,
    )


def describe_agent(agent: Account) -> AgentOut:
    return AgentOut(
        handle=agent.handle,
        display_name=agent.display_name,
        owner=str(agent.owner),
        parent=agent.parent.handle if agent.parent else None,
        retired=agent.retired_at is not None,
    )


def _shown(handle: str) -> str:
    return quoted(tidy_handle(handle)[:60])
