"""What a tenant admin sees of the tenant's users, and does with them."""

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from compass.accounts import invitations, owners, selectors, services, tokens
from compass.accounts.models import IN_USE, Account, Token
from compass.accounts.schemas import InvitedUser, NewUser, UserOut, UserPage, UserPatch, UserQuery, tidy_handle
from compass.core import paging
from compass.core.errors import InvalidArgument

LONGEST_PAGE = 500


def users(admin: Account) -> QuerySet[Account]:
    """Returns them all, the deactivated too."""
    services.require_admin(admin)
    return Account.objects.filter(owner=None).order_by("handle")


def access(admin: Account, handle: str) -> Account:
    return users(admin).filter(handle=tidy_handle(handle)).first() or selectors.access_user(handle)


def page(admin: Account, query: UserQuery) -> UserPage:
    after, limit = paging.read_cursor(query.cursor, str) if query.cursor else "", min(query.limit, LONGEST_PAGE)
    found = describe(users(admin).filter(handle__gt=after)[: limit + 1])
    results, cursor = paging.split(found, limit, lambda user: user.handle)
    return UserPage(results=results, next=cursor)


def describe(chosen: QuerySet[Account]) -> list[UserOut]:
    agents = Account.objects.filter(IN_USE, owner=OuterRef("pk")).values("owner").annotate(count=Count("pk"))
    invitation = tokens.usable().filter(account=OuterRef("pk"), kind=Token.Kind.INVITATION)
    identity = selectors.linked_identities().filter(user=OuterRef("pk"))
    rows = chosen.annotate(
        joined=selectors.has_joined(),
        agent_count=Coalesce(Subquery(agents.values("count")), 0),
        invited_until=Subquery(invitation.values("expires_at")[:1]),
        email=Subquery(identity.values("email")[:1]),
    )
    return [
        UserOut(
            handle=user.handle,
            display_name=user.display_name,
            admin=user.is_admin,
            active=user.is_active,
            joined=user.joined,
            invitation_expires_at=None if user.joined else user.invited_until,
            last_sign_in_at=user.last_login,
            single_sign_on=user.email is not None,
            email=user.email or None,
            agents=user.agent_count,
        )
        for user in rows
    ]


def invite(admin: Account, new: NewUser) -> InvitedUser:
    services.lock_as_admin(admin)
    return invite_again(admin, services.create_user(new))


def invite_again(admin: Account, user: Account) -> InvitedUser:
    link = invitations.issue(admin, user)
    return InvitedUser(sign_in_url=link, **dict(_described(user)))


def change(admin: Account, handle: str, patch: UserPatch) -> UserOut:
    services.lock_as_admin(admin)
    user = access(admin, handle)
    if patch.agents_to:
        if patch.active is not False or patch.agents_to == user.handle:
            raise InvalidArgument("agents_to names another user, and goes with `active: false`.", "agents_to")
        owners.give_fleet(admin, user, selectors.access_user(patch.agents_to, "agents_to"))
    wanted = NewUser(
        handle=user.handle,
        display_name=user.display_name if patch.display_name is None else patch.display_name,
        admin=user.is_admin if patch.admin is None else patch.admin,
    )
    active = user.is_active if patch.active is None else patch.active
    return _described(services.change_user(user, wanted, retired=not active))


def _described(user: Account) -> UserOut:
    (described,) = describe(Account.objects.filter(pk=user.pk))
    return described
