"""Holds an account's request while it waits, for only as long as its person is active."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.db.models import QuerySet

from compass.accounts.models import Account
from compass.core import prepared
from compass.core.errors import Unauthenticated
from compass.core.listening import wait_for

T = TypeVar("T")


async def wait_as(caller: Account, topic: str, look: Callable[[], T | None], seconds: float) -> T | None:
    """`listening.wait_for`, which is refused as soon as the caller, or an agent's owner, is deactivated."""

    def look_if_active() -> T | None:
        if _deactivated(user=caller.owner_id or caller.pk):
            raise Unauthenticated("Your account, or your owner's, has been deactivated.")
        return look()

    return await wait_for(caller.tenant_id, topic, look_if_active, seconds)


@prepared.Query
def _deactivated() -> QuerySet[Account, Any]:
    return Account.objects.filter(pk=prepared.Parameter("user"), retired_at__isnull=False).values_list("pk")
