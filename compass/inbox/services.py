"""Replies to inbox items, puts them to rest and brings them back. Each call changes all of its items or none."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.utils import timezone

from boards import summaries
from compass.accounts import channels
from compass.accounts.models import Account
from compass.accounts.selectors import only_the_account
from compass.comms import services as comms
from compass.comms.models import Message
from compass.comms.schemas import NewMessage
from compass.core import events
from compass.core.errors import FailedPrecondition, InvalidArgument, NotFound
from compass.core.fence import one_line, quoted
from compass.core.tenancy import lock
from compass.inbox import rests, selectors
from compass.inbox.models import ClosedChecklist, ItemState
from compass.inbox.schemas import Action, Item, ItemIds, Kind, NewReply, NewSnooze, ReplyState, RestReason

RESTS_AFTER_A_REPLY = {Kind.WAITING, Kind.HALT}
REST_AFTER_A_REPLY = timedelta(hours=1)
LONGEST_SNOOZE = timedelta(days=366)
QUOTED_LENGTH = 300


def reply(user: Account, new: NewReply) -> Item:
    """Posts to the agent's home channel. The same text again, before the first is delivered, posts nothing."""
    choice = _Choice(user, [new.id], Action.REPLY)
    (item,) = choice.items
    text = f"{_quote(item)}\n\n{new.text}"
    on_its_way = [item.reply.message_id] if item.reply and item.reply.state != ReplyState.DELIVERED else []
    if not Message.objects.filter(pk__in=on_its_way, text=text).exists():
        message = comms.post_message(user, channels.access_channel(user, item.agent), NewMessage(text=text))
        ItemState.objects.update_or_create(user=user, item_id=item.id, defaults={"reply": message})
    if item.kind in RESTS_AFTER_A_REPLY and (not item.rest or item.rest.reason == RestReason.REPLIED):
        choice.rest(RestReason.REPLIED, timezone.now() + REST_AFTER_A_REPLY)
    return choice.finish()[0]


def snooze(user: Account, new: NewSnooze) -> list[Item]:
    if new.until <= timezone.now():
        raise InvalidArgument("That time has passed. Choose a later one.", "until")
    if new.until > timezone.now() + LONGEST_SNOOZE:
        raise InvalidArgument("An item can be snoozed for a year at most.", "until")
    choice = _Choice(user, new.id, Action.SNOOZE)
    choice.rest(RestReason.SNOOZED, new.until)
    return choice.finish()


def dismiss(user: Account, chosen: ItemIds) -> list[Item]:
    choice = _Choice(user, chosen.id, Action.DISMISS)
    choice.rest(RestReason.DISMISSED, None)
    return choice.finish()


def restore(user: Account, chosen: ItemIds) -> list[Item]:
    """Ends the items' rests. One that is not resting stays as it is."""
    choice = _Choice(user, chosen.id)
    user.item_states.filter(item_id__in=chosen.id).update(rest_reason="", rests_until=None, fingerprint="")
    return choice.finish()


def review_item_states(user: Account) -> None:
    """Notes which of the user's items still exist, and deletes the states that no longer say anything."""
    _lock(user)
    now = timezone.now()
    found = [*selectors.own_items(user), *selectors.team_items(user)]
    user.item_states.filter(item_id__in=[item.id for item in found]).update(cause_seen_at=now)
    user.item_states.filter(item_id__in=[item.id for item in found if not item.rest and not item.reply]).delete()


def close_checklist(user: Account) -> None:
    ClosedChecklist.objects.get_or_create(user=user)
    announce(user.pk)


def announce(user_id: int) -> None:
    events.publish("inbox_changed", to=only_the_account, subject=user_id)


class _Choice:
    """The items that one call names, each checked to be in the user's inbox now and to offer the action."""

    def __init__(self, user: Account, ids: Sequence[str], action: Action | None = None) -> None:
        _lock(user)
        fleet = summaries.fleet(user.pk)
        found = {item.id: item for item in [*selectors.team_items(user, fleet), *selectors.own_items(user, fleet)]}
        self.user = user
        self.written_at = {agent.handle: agent.written_at for agent in fleet}
        self.items = [_checked(found.get(each), each, action) for each in dict.fromkeys(ids)]

    def rest(self, reason: RestReason, until: datetime | None) -> None:
        states = [
            ItemState(
                user=self.user,
                item_id=item.id,
                rest_reason=reason,
                rests_until=until,
                fingerprint=rests.fingerprint(item, reason, self.written_at.get(item.agent)),
            )
            for item in self.items
        ]
        changed = ["rest_reason", "rests_until", "fingerprint", "cause_seen_at"]
        ItemState.objects.bulk_create(
            states, update_conflicts=True, unique_fields=["user", "item_id"], update_fields=changed
        )

    def finish(self) -> list[Item]:
        """Tells the user's open pages, and returns the items as they are now."""
        announce(self.user.pk)
        rests.mark(self.user, self.items, self.written_at, timezone.now())
        return self.items


def _lock(user: Account) -> None:
    lock(f"inbox {user.pk}")


def _checked(item: Item | None, item_id: str, action: Action | None) -> Item:
    if item is None:
        raise NotFound(f"The item {quoted(item_id)} is not in your inbox now, so nothing was done.", "id")
    if action and action not in item.actions:
        raise FailedPrecondition(f"The item {item.id} offers only {', '.join(item.actions)}, not {action}.", "id")
    return item


def _quote(item: Item) -> str:
    """One line, so that no part of what an agent or a forge wrote can pass for the person's own words.

    A pull request's title stays out, since some who read the channel may have no grant on it.
    """
    title = None if item.observed_at else item.title
    about = " ".join(filter(None, [item.ref, title, item.task_key and f"(task {item.task_key})"]))
    return f"> {item.kind}{f' {item.ask_id}' if item.ask_id else ''}: {one_line(about)[:QUOTED_LENGTH]}"
