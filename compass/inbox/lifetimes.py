from datetime import datetime, timedelta
from typing import Any, ClassVar

from django.db.models import Q, QuerySet

from compass.accounts.models import Account
from compass.core.lifetimes import Lifetime, register
from compass.inbox import selectors
from compass.inbox.models import ItemState, SentNotification


class _WhileInTheInbox(Lifetime):
    user: ClassVar[str]

    def in_use(self, batch: QuerySet[Any], cutoff: datetime) -> Q:
        waiting = Q()
        for user in Account.objects.filter(pk__in=batch.values(self.user), retired_at=None):
            items = [*selectors.own_items(user), *selectors.team_items(user)]
            waiting |= Q(item_id__in=[item.id for item in items], **{self.user: user})
        return waiting


@register
class ItemStates(_WhileInTheInbox):
    """An item may be gone for a while and come back, as a halt does while its agent has a turn."""

    model = ItemState
    since = "cause_seen_at"
    user = "user"
    kept_for = timedelta(days=1)


@register
class SentNotifications(_WhileInTheInbox):
    model = SentNotification
    since = "told_at"
    user = "destination__user"
    kept_for = timedelta(days=30)
