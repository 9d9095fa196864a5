"""Which user an account at the provider is, and who may become one. Only the issuer and subject ever find a user."""

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from compass.accounts import invitations, selectors, services, status
from compass.accounts.models import Account, OidcIdentity
from compass.accounts.oidc.claims import Claims
from compass.accounts.oidc.provider import Fault
from compass.accounts.schemas import NewUser
from compass.core.errors import Conflict, NotFound, PermissionDenied
from compass.core.models import Tenant

_DEACTIVATED = "Your account has been deactivated. A tenant admin can reactivate it."
_ASK = "Ask a tenant admin for an invitation. If you have an account, sign in another way and link it in Settings."


def tenant() -> Tenant:
    """Returns the one tenant whose users sign in through the provider."""
    if found := Tenant.objects.filter(slug=settings.OIDC_TENANT).first():
        return found
    raise Fault(f"There is no tenant {settings.OIDC_TENANT!r}.", "Correct COMPASS_OIDC_TENANT, or create the tenant.")


def is_offered_to(user: Account) -> bool:
    return bool(settings.OIDC_ISSUER) and user.tenant.slug == settings.OIDC_TENANT


def of(user: Account) -> OidcIdentity | None:
    return selectors.linked_identities().filter(user=user).first()


def find(claims: Claims) -> Account | None:
    """Returns the user who has linked this account, or None if Compass has never seen it."""
    services.lock_accounts()
    if (identity := _known(claims)) is None:
        return None
    if identity.unlinked_at:
        raise PermissionDenied(f"This sign-in was unlinked from its account. {_ASK}")
    if identity.email != claims.email:
        OidcIdentity.objects.filter(pk=identity.pk).update(email=claims.email)
    return identity.user


def newcomer(claims: Claims) -> NewUser:
    """Returns the user that an unknown account would join as, or refuses it."""
    if not settings.OIDC_ALLOWED_DOMAINS:
        raise PermissionDenied(f"Nobody here has linked this sign-in. {_ASK}")
    if not claims.email:
        raise PermissionDenied(f"The provider has not verified an email address of yours. {_ASK}")
    if claims.domain not in settings.OIDC_ALLOWED_DOMAINS:
        raise PermissionDenied(f"{claims.email} is not in a domain whose people may join by themselves. {_ASK}")
    # An address or a name proves nobody's identity, but it is reason enough to make an admin decide.
    if OidcIdentity.objects.filter(email=claims.email).exists():
        raise PermissionDenied(f"{claims.email} belongs to an account with another sign-in. {_ASK}")
    if _namesakes(claims).exclude(retired_at=None).exists():
        raise PermissionDenied(f"A user of your name has been deactivated. {_ASK}")
    return NewUser(handle=services.free_handle(_stem(claims)), display_name=claims.name)


def namesake(claims: Claims) -> Account | None:
    """Returns a user who may be this very person, and has not linked their account yet."""
    return _namesakes(claims).first()


def join(claims: Claims) -> Account:
    """Creates a member with no grants."""
    services.lock_accounts()
    user = services.create_user(newcomer(claims))
    link(user, claims)
    return user


def accept_invitation(invitation_id: int, claims: Claims) -> Account:
    """The invitation is what lets them in, whatever their address."""
    user = invitations.accept(invitation_id)
    if claims.name and not user.display_name:
        user.display_name = claims.name
        user.save(update_fields=["display_name"])
    link(user, claims)
    return user


def link(user: Account, claims: Claims) -> None:
    services.lock_accounts()
    known, own = _known(claims), of(user)
    if known and not known.unlinked_at and known.user != user:
        raise Conflict(f"This sign-in belongs to @{known.user}, who would have to unlink it first.")
    if own and own != known:
        raise Conflict("You have linked another sign-in. Unlink that one first.")
    OidcIdentity.objects.update_or_create(
        issuer=settings.OIDC_ISSUER,
        subject=claims.subject,
        defaults={"user": user, "email": claims.email, "unlinked_at": None},
    )
    _announce(user)


def unlink(user: Account) -> None:
    if not selectors.linked_identities().filter(user=user).update(unlinked_at=timezone.now()):
        raise NotFound("You have linked no sign-in.")
    _announce(user)


def _known(claims: Claims) -> OidcIdentity | None:
    """Refuses one that is, or last was, a deactivated user's."""
    same = OidcIdentity.objects.filter(issuer=settings.OIDC_ISSUER or "", subject=claims.subject)
    identity = same.select_related("user").first()
    if identity and not identity.user.is_active:
        raise PermissionDenied(_DEACTIVATED)
    return identity


def _stem(claims: Claims) -> str:
    return services.handle_from(claims.mailbox.partition("+")[0]) or services.handle_from(claims.name) or "user"


def _namesakes(claims: Claims) -> QuerySet[Account]:
    linked = selectors.linked_identities().values("user")
    return Account.objects.filter(handle=_stem(claims), owner=None).exclude(pk__in=linked)


def _announce(user: Account) -> None:
    status.announce_settings(user.pk)
    status.announce_to_admins()
