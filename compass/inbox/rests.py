"""When an item that was snoozed, dismissed or replied to still rests, and how far a reply has come."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from compass.accounts.models import Account
from compass.comms.models import Notice
from compass.core import prepared
from compass.inbox.models import ItemState
from compass.inbox.schemas import Item, Reply, ReplyState, Rest, RestReason


def fingerprint(item: Item, reason: str, board_written_at: datetime | None) -> str:
    """Returns a hash of all whose change ends a rest. A cause that is replaced outright gives a new id instead."""
    written = board_written_at.timestamp() if board_written_at and reason == RestReason.REPLIED else None
    cause = (item.title, item.detail, item.head_sha, bool(item.cleared_at), written)
    return hashlib.blake2s(repr(cause).encode(), digest_size=16).hexdigest()


def mark(user: Account, items: Iterable[Item], written_at: Mapping[str, datetime | None], now: datetime) -> None:
    """Sets `rest` and `reply` on the items. `written_at` says, by handle, when each agent last wrote its board."""
    if not (by_id := {item.id: item for item in items}):
        return
    for item_id, reason, until, stored, message_id, undelivered in _states(user=user.pk):
        if (item := by_id.get(item_id)) is None:
            continue
        item.rest = item.reply = None
        unchanged = stored == fingerprint(item, reason, written_at.get(item.agent))
        if unchanged and (until is None or now < until):
            item.rest = Rest(reason=reason, until=until)
        if message_id:
            on_its_way = ReplyState.OFFLINE if item.agent_offline else ReplyState.SENT
            item.reply = Reply(message_id=message_id, state=on_its_way if undelivered else ReplyState.DELIVERED)


@prepared.Query
def _states() -> QuerySet[ItemState, Any]:
    # Naming the agent lets PostgreSQL use the index on it.
    notices = Notice.objects.filter(message=OuterRef("reply"), agent=OuterRef("reply__channel__home_of"))
    states = ItemState.objects.filter(user=prepared.Parameter("user"))
    return states.values_list("item_id", "rest_reason", "rests_until", "fingerprint", "reply", Exists(notices))
