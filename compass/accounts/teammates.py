"""Shares a user's fleet with other users, and takes it back."""

from collections.abc import Sequence

from compass.accounts import status
from compass.accounts.models import Account, Teammate
from compass.accounts.schemas import Teammates
from compass.accounts.selectors import access_user, shared_with
from compass.accounts.services import require_user
from compass.core.errors import InvalidArgument
from compass.core.tenancy import lock


def describe(user: Account) -> Teammates:
    owners = Account.objects.filter(pk__in=shared_with(user), retired_at=None).order_by("handle")
    return Teammates(users=_handles(user), shared_by=list(owners.values_list("handle", flat=True)))


def replace(owner: Account, handles: Sequence[str]) -> None:
    """Makes exactly these users the owner's teammates."""
    require_user(owner)
    _lock(owner)
    before = dict(owner.teammates.values_list("user__handle", "user"))
    # One who has retired since may stay, so that a list which was just read can be sent back.
    wanted = {
        before.get(handle) or _new_teammate(owner, handle, f"users[{index}]").pk for index, handle in enumerate(handles)
    }
    owner.teammates.exclude(user__in=wanted).delete()
    Teammate.objects.bulk_create(Teammate(owner=owner, user_id=each) for each in wanted.difference(before.values()))
    status.announce_access(wanted.symmetric_difference(before.values()))
    status.announce_settings(owner.pk)


def change(owner: Account, *, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
    """For a page, whose list may be out of date: it leaves the owner's other teammates as they are."""
    _lock(owner)
    replace(owner, [*add, *(handle for handle in _handles(owner) if handle not in remove)])


def _lock(owner: Account) -> None:
    lock(f"teammates {owner.pk}")


def _handles(owner: Account) -> list[str]:
    return list(owner.teammates.order_by("user__handle").values_list("user__handle", flat=True))


def _new_teammate(owner: Account, handle: str, field: str) -> Account:
    if (user := access_user(handle, field)) == owner:
        raise InvalidArgument(f"@{owner} is you. Name the other users who are to see your agents.", field)
    return user
