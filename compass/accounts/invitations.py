"""One-time links by which a new person joins.

The admin who makes a link sees it. So it works only until its person has joined, and only while that admin is one.
"""

from django.db.models import QuerySet

from compass.accounts import selectors, services, status, tokens
from compass.accounts.models import Account, Token
from compass.core.errors import FailedPrecondition, Unauthenticated

ENDED = "This invitation has been used, was withdrawn or has expired. Sign in, or ask for a new one."


def issue(admin: Account, user: Account) -> str:
    """Returns a new link, and ends the user's earlier ones."""
    withdraw(admin, user)
    key = tokens.issue(user, Token.Kind.INVITATION, invited_by=admin)
    return tokens.link_to(key)


def withdraw(admin: Account, user: Account) -> None:
    services.lock_as_admin(admin)
    user.refresh_from_db()
    if Account.objects.filter(selectors.has_joined(), pk=user.pk).exists():
        raise FailedPrecondition(f"@{user} has joined already, so they sign in by themselves.")
    tokens.revoke(user.tokens.all())
    status.announce_to_admins()


def is_invitation(key: str) -> bool:
    return Token.objects.filter(digest=tokens.digest(key), kind=Token.Kind.INVITATION).exists()


def named_by(key: str) -> Token:
    """Returns the invitation if it can still be accepted. That uses nothing up."""
    return _one(_open().filter(digest=tokens.digest(key)))


def accept(invitation_id: int, password: str = "") -> Account:
    """Uses the invitation up. Sign its user in within the same transaction, which is what makes them have joined."""
    services.lock_accounts()
    user = _one(_open().filter(pk=invitation_id)).account
    if password:
        services.set_password(user, password)
    tokens.revoke(user.tokens.all())
    status.announce_to_admins()
    return user


def _open() -> QuerySet[Token]:
    invited = Account.objects.filter(~selectors.has_joined(), retired_at=None)
    return tokens.usable().filter(kind=Token.Kind.INVITATION, account__in=invited)


def _one(invitations: QuerySet[Token]) -> Token:
    if invitation := invitations.select_related("account", "invited_by").first():
        return invitation
    raise Unauthenticated(ENDED)
