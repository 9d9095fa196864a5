"""Creates and changes tenants and accounts."""

import itertools
from collections.abc import Iterable

from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.dispatch import Signal
from django.utils import timezone
from django.utils.text import slugify

from compass.accounts import selectors, sessions, status, throttling, tokens
from compass.accounts.models import DISPLAY_NAME_LENGTH, HANDLE_LENGTH, Account, Channel, Membership, Token
from compass.accounts.schemas import RESERVED, AgentChange, Enrolment, NewAgent, NewTenant, NewUser
from compass.core import events, prepared
from compass.core.errors import Conflict, FailedPrecondition, InvalidArgument, PermissionDenied
from compass.core.fence import one_line
from compass.core.models import Tenant
from compass.core.tenancy import lock

_ACCOUNTS = "accounts"
"""The lock on handles, which users, agents and channels share, and on the shape of the agent tree."""

agent_retired = Signal()
"""Sent with `agent`, inside the transaction that retires it and under its lock."""
user_retired = Signal()
"""Sent with `user`, inside the transaction that deactivates them."""


def lock_accounts() -> None:
    """For a service in another module that changes handles or the agent tree."""
    lock(_ACCOUNTS)


def lock_as_admin(actor: Account) -> None:
    """Takes the lock on accounts for a tenant admin, whom another may have removed while this call waited."""
    require_admin(actor)
    lock(_ACCOUNTS)
    require_admin(Account.objects.get(pk=actor.pk))


def create_tenant(new: NewTenant) -> Tenant:
    tenant, created = Tenant.objects.get_or_create(slug=new.slug)
    if not created:
        raise Conflict(f"The tenant {new.slug!r} exists already.", "slug")
    return tenant


def claim_handle(handle: str, field: str = "handle") -> None:
    """Refuses a handle that is taken, and locks a free one until the transaction ends."""
    lock(_ACCOUNTS)
    if handle in _handles_like(handle):
        raise Conflict(f"{handle!r} is taken by a user, agent or channel. Choose another.", field)


def handle_from(text: str) -> str:
    """Returns the text as a handle with room for a suffix, or "" if nothing of it can be one."""
    return slugify(text.translate(str.maketrans("_./\\", "----")))[: HANDLE_LENGTH - 6].strip("-")


def free_handle(stem: str) -> str:
    """Returns the stem, with a number after it if it is taken."""
    taken = _handles_like(stem) | RESERVED
    candidates = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def create_user(new: NewUser) -> Account:
    claim_handle(new.handle)
    user = Account(handle=new.handle, display_name=new.display_name, is_admin=new.admin)
    user.set_unusable_password()
    user.save()
    status.announce_to_admins()
    return user


def change_user(user: Account, new: NewUser, *, retired: bool) -> Account:
    """Retiring a user, which the pages call deactivating, retires their agents. Bringing them back does not."""
    lock(_ACCOUNTS)
    user = Account.objects.get(pk=user.pk)
    if user.is_admin and user.is_active and (retired or not new.admin):
        _require_another_admin(user)
        tokens.revoke(user.invitations_made.all())  # They have seen those links.
    if retired or not user.is_active:  # On the way back too: a call that was under way may have made one since.
        tokens.revoke(user.tokens.all())
        sessions.end_all(user)
    user.display_name, user.is_admin = new.display_name, new.admin
    user.retired_at = (user.retired_at or timezone.now()) if retired else None
    user.save(update_fields=["display_name", "is_admin", "retired_at"])
    if retired:
        user_retired.send(Account, user=user)
        _retire(list(user.agents.filter(retired_at=None).order_by("pk")))
        events.wake(events.EVERY_TOPIC)  # Ends their waits.
    status.announce_to_admins()
    return user


def create_agent(owner: Account, new: NewAgent, *, key: Token | None = None) -> Account:
    """`key` is the enrolment key whose hourly limit applies."""
    require_user(owner)
    claim_handle(new.handle)
    _require_active_owner(owner)
    parent = selectors.access_own_agent(owner, new.parent, "parent") if new.parent else None
    if key:
        throttling.count_new(key, "agents", settings.NEW_AGENTS_PER_HOUR, setting="COMPASS_NEW_AGENTS_PER_HOUR")
    agent = Account(handle=new.handle, display_name=new.display_name, owner=owner, parent=parent)
    agent.set_unusable_password()
    agent.save()
    home = Channel.objects.create(name=agent.handle, creator=owner, home_of=agent)
    Membership.objects.bulk_create(Membership(channel=home, account=member) for member in (agent, owner))
    status.announce(agent)
    return agent


def enrol(owner: Account, enrolment: Enrolment, key: Token | None = None) -> Account:
    """Creates an agent. It is always a new one, so that an enrolment key never yields an existing agent's token."""
    lock(_ACCOUNTS)
    stem = handle_from(enrolment.name) or "agent"
    handle = free_handle(stem)
    name = "" if enrolment.name == stem else one_line(enrolment.name)[:DISPLAY_NAME_LENGTH]
    if enrolment.parent and selectors.access_own_agent(owner, enrolment.parent, "parent").retired_at:
        raise FailedPrecondition(f"The parent @{enrolment.parent} is retired.", "parent")
    return create_agent(owner, NewAgent(handle=handle, display_name=name, parent=enrolment.parent), key=key)


def change_agent(agent: Account, change: AgentChange) -> Account:
    lock(_ACCOUNTS)
    agent = Account.objects.select_for_update(no_key=True).get(pk=agent.pk)
    assert agent.owner is not None
    if change.display_name is not None:
        agent.display_name = change.display_name
    if change.parent is not None:
        agent.parent = selectors.access_own_agent(agent.owner, change.parent, "parent") if change.parent else None
        _refuse_cycle(agent)
    if change.retired is not None:
        if not change.retired:
            _require_active_owner(agent.owner)
        _set_retired(agent, change.retired)
    agent.save(update_fields=["display_name", "parent", "retired_at"])
    if change.retired:
        agent_retired.send(Account, agent=agent)
    status.announce(agent)
    return agent


def retire_agents(actor: Account, agents: Iterable[Account]) -> list[Account]:
    """Retires all of these agents of the user `actor`, or none. Returns those that were not retired already."""
    require_user(actor)
    lock(_ACCOUNTS)
    found = list(Account.objects.filter(pk__in=[agent.pk for agent in agents]).select_related("owner").order_by("pk"))
    for agent in found:
        if agent.owner_id != actor.pk:
            raise PermissionDenied(f"Only its owner can retire @{agent}.")
    return _retire(found)


def set_parent(agents: Iterable[Account], parent: Account | None) -> list[Account]:
    """Puts the agents under `parent`, or under none, and returns them. If it is among them, it stays where it is."""
    if parent and parent.retired_at:
        raise FailedPrecondition(f"The parent @{parent} is retired.", "parent")
    change = AgentChange(parent=parent.handle if parent else "")
    children = [agent for agent in agents if agent != parent]
    lock(_ACCOUNTS)
    status.lock_all(children)
    return [change_agent(agent, change) for agent in children]


def set_password(user: Account, password: str) -> None:
    """Ends the user's other sessions."""
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise InvalidArgument(" ".join(error.messages), "password") from None
    user.set_password(password)
    user.save(update_fields=["password"])


def rotate_token(account: Account) -> str:
    status.lock(account)
    tokens.revoke(account.tokens.filter(kind=Token.Kind.API))
    return tokens.issue(account)


def require_user(account: Account) -> None:
    if account.is_agent:
        raise PermissionDenied(f"Only a user can do this, and @{account} is an agent.")


def require_admin(account: Account) -> None:
    if not (account.is_admin and account.is_active):
        raise PermissionDenied("Only a tenant admin can do this.")


def require_agent(account: Account) -> None:
    if not account.is_agent:
        raise PermissionDenied(f"Only an agent can do this, and @{account} is a user. Use an agent's token.")


def lock_caller(agent: Account) -> None:
    """Takes the lock of an agent that is about to add work. It may have been retired while its call waited."""
    require_agent(agent)
    status.lock(agent)
    if agent.retired_at:
        raise tokens.retired(agent.handle)


def _require_another_admin(user: Account) -> None:
    """One who is only invited does not count, since they may never come."""
    others = Account.objects.filter(is_admin=True, retired_at=None).exclude(pk=user.pk)
    if not others.filter(selectors.has_joined() | ~Q(tokens__kind=Token.Kind.INVITATION)).exists():
        waiting = " who has joined" if others.exists() else ""
        raise FailedPrecondition(f"@{user} is the only tenant admin{waiting}. Make another one first.")


def _require_active_owner(owner: Account) -> None:
    if Account.objects.filter(pk=owner.pk).exclude(retired_at=None).exists():
        raise FailedPrecondition(f"The owner @{owner} is retired.", "owner")


def _retire(agents: list[Account]) -> list[Account]:
    """Does what `change_agent` would for each, in few statements: a person may leave thousands of dormant agents."""
    status.lock_all(agents)
    retiring, now = [agent for agent in agents if agent.retired_at is None], timezone.now()
    ids = prepared.Ids(agent.pk for agent in retiring)
    Account.objects.filter(pk__in=ids).update(retired_at=now)
    tokens.revoke(Token.objects.filter(account__in=ids))
    for agent in retiring:
        agent.retired_at = now
        agent_retired.send(Account, agent=agent)
        if agent.dormant_since is None:
            status.announce(agent)
    for owner_id in {agent.owner_id for agent in retiring if agent.dormant_since and agent.owner_id}:
        status.announce_settings(owner_id)  # Only its count of dormant agents has changed.
    return retiring


def _set_retired(account: Account, retired: bool) -> None:
    account.retired_at = (account.retired_at or timezone.now()) if retired else None
    if retired:
        tokens.revoke(account.tokens.all())


def _refuse_cycle(agent: Account) -> None:
    parents = dict(Account.objects.filter(owner_id=agent.owner_id).values_list("pk", "parent_id"))
    ancestor = agent.parent_id
    while ancestor is not None:
        if ancestor == agent.pk:
            raise InvalidArgument(f"parent cannot be @{agent} itself or an agent below it.", "parent")
        ancestor = parents[ancestor]


def _handles_like(stem: str) -> set[str]:
    accounts = Account.objects.filter(handle__startswith=stem).values_list("handle", flat=True)
    return {*accounts, *Channel.objects.filter(name__startswith=stem).values_list("name", flat=True)}
