"""Queues notices for an agent, such as an answer or a mention, and turns them into the text that it is given."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, cast

from django.db.models import Case, Q, QuerySet, When
from django.dispatch import Signal

from compass.accounts import channels
from compass.accounts.models import Account, Channel
from compass.accounts.presence import RunState
from compass.accounts.selectors import ANY_VIEWER
from compass.comms import backlog, notice_text, wake_guard
from compass.comms.models import Cause, Message, Notice, NoticeKind, Topic
from compass.core import events, prepared

MOST_AT_ONCE = 2 * backlog.MOST_OF_EACH
MOST_CHARACTERS = 6000
"""The most characters in one delivery. It leaves room for a reminder within the harnesses' limits on hook text."""

_WITHOUT_HOOKS = (RunState.NO_HOOKS, RunState.ENDED)
_URGENCY = Case(When(kind=NoticeKind.BACKLOG, then=0), When(cause=Cause.PERSON, then=1), default=2)
_PARTS: list[tuple[Any, str]] = [
    *((Notice, ""), (Message, "message")),
    *((Channel, "message__channel"), (Topic, "message__topic"), (Account, "message__author")),
]

delivered = Signal()
"""Sent with `agent`, once it has been given some of its notices."""


class Delivery(NamedTuple):
    """Text for the agent, and the ids of the notices in it."""

    ids: list[int]
    text: str


def topic(agent: Account) -> str:
    """Returns the `listening.wait_for` topic that is woken whenever a notice is queued for the agent."""
    return f"notices {agent.pk}"


def queue_message(agent: Account, kind: NoticeKind, message: Message) -> None:
    queue([Notice(agent=agent, kind=kind, message=message, cause=Cause.of(message.author))])


def queue_event(
    agent: Account,
    kind: NoticeKind,
    sentence: str,
    *,
    by: Account | Cause = Cause.FORGE,
    text: str = "",
    ref: str = "",
    message: Message | None = None,
    key: str = "",
    wakes: bool = True,
) -> None:
    """Queues a notice that something happened, unless the agent did it itself or is retired.

    `sentence` is given outside the fence, so it holds only Compass's words, handles, refs and numbers, with no full
    stop: "@kit handed you 2 tasks". What anyone wrote, even a task's key, goes in `text`. A `message` is shown in full.
    With a `key` it replaces any undelivered notice that has the same one. Without `wakes` it waits for a turn.
    """
    if by == agent or agent.retired_at:
        return
    if key:
        withdraw(agent, key)
    cause, author = (Cause.of(by), by.handle) if isinstance(by, Account) else (by, "")
    about = {"text": text, "ref": ref, "message": message}
    agent.notices.create(kind=kind, sentence=sentence, cause=cause, author=author, key=key, wakes=wakes, **about)
    events.wake(topic(agent))


def queue(notices: Sequence[Notice]) -> None:
    """Saves new notices, and wakes whatever waits for their agents."""
    Notice.objects.bulk_create(notices)
    for agent in {notice.agent for notice in notices if notice.wakes}:
        events.wake(topic(agent))


def withdraw(agent: Account, *keys: str) -> None:
    """Deletes the undelivered notices with these keys, whose news no longer holds."""
    Notice.objects.filter(pk__in=_unclaimed(agent.notices.filter(key__in=keys)).values("pk")).delete()


def withdraw_among(found: QuerySet[Notice]) -> dict[int, int]:
    """Deletes any agents' undelivered notices, whose news no longer holds. Returns each one's id with its agent's."""
    withdrawn = dict(_unclaimed(found).values_list("pk", "agent"))
    Notice.objects.filter(pk__in=withdrawn).delete()
    return withdrawn


def restate(old_ref: str, ref: str, gate: str, reason: str, *, withdraw: Collection[str]) -> list[tuple[int, str]]:
    """Brings every undelivered notice about a pull request or issue up to date, or deletes it if its key is given.

    Returns the agent's id and the key of each that it deleted.
    """
    about = Notice.objects.filter(kind__in=[NoticeKind.PULL_REQUEST, NoticeKind.ISSUE], ref=old_ref)
    found = list(_unclaimed(about).values_list("pk", "agent", "key"))
    Notice.objects.filter(pk__in=[pk for pk, _, key in found if key in withdraw]).delete()
    Notice.objects.filter(pk__in=[pk for pk, _, _ in found]).update(ref=ref, gate=gate, reason=reason)
    return [(agent_id, key) for _, agent_id, key in found if key in withdraw]


def undelivered(agent: Account, *, room: int = MOST_CHARACTERS) -> Delivery | None:
    """Returns the notices that fit in `room` characters, at least one, people's words first. They stay undelivered."""
    return _delivery(agent, _next_ids(agent), room) if _has_any(agent) else None


def mark_delivered(agent: Account, ids: Collection[int]) -> None:
    """Deletes these notices. Ids that are unknown, or another agent's, are ignored."""
    _delete_as_delivered(agent, Q(pk__in=ids))


def mark_read(agent: Account, message_ids: Collection[int]) -> None:
    """Deletes the notices about messages that the agent has just read through a tool or route."""
    _delete_as_delivered(agent, Q(message__in=message_ids))


def deliver_without_hooks(agent: Account) -> str | None:
    """Returns the notices to add to a tool result, for an agent that has no hooks to bring them.

    No hook will confirm them either, so they are marked delivered at once.
    """
    if agent.run_state not in _WITHOUT_HOOKS or not _has_any(agent):
        return None
    # Hooks may have begun during a long call, and a parallel call may be taking the same notices.
    taken = _unclaimed(Notice.objects.filter(pk__in=_next_ids(agent), agent__run_state__in=_WITHOUT_HOOKS))
    if delivery := _delivery(agent, list(taken.values_list("pk", flat=True)), MOST_CHARACTERS):
        mark_delivered(agent, delivery.ids)
        wake_guard.end_streak(agent)
        return delivery.text
    return None


def _delete_as_delivered(agent: Account, which: Q) -> None:
    deleted, _ = agent.notices.filter(which).delete()
    if deleted:
        delivered.send(None, agent=agent)


def _has_any(agent: Account) -> bool:
    """A cheap check for every tool call and hook."""
    return bool(_first_notice(agent=agent.pk))


@prepared.Query
def _first_notice() -> QuerySet[Notice, Any]:
    return Notice.objects.filter(agent=prepared.Parameter("agent")).values_list("agent")[:1]


def _waiting(agent: Account) -> QuerySet[Notice]:
    in_its_channels = channels.among(channels.readable(agent), "message__channel")
    still_readable = Q(message=None) | Q(kind=NoticeKind.ANSWER) | in_its_channels
    return Notice.objects.filter(still_readable, agent=agent.pk)


def _next_ids(agent: Account) -> list[int]:
    """Returns more than one delivery takes, if there are so many. It folds a backlog first."""
    found = _waiting_ids.first(MOST_AT_ONCE + 1, viewer=agent.pk)
    if len(found) > backlog.MOST_OF_EACH:
        backlog.fold(agent, _waiting(agent))
        found = _waiting_ids.first(MOST_AT_ONCE + 1, viewer=agent.pk)
    return [pk for (pk,) in found]


@prepared.Query
def _waiting_ids() -> QuerySet[Notice, Any]:
    return _waiting(ANY_VIEWER).order_by(_URGENCY, "pk").values_list("pk")


@prepared.Query
def _with_messages() -> QuerySet[Notice, Any]:
    found = Notice.objects.filter(pk__in=prepared.IdList("notices")).order_by(_URGENCY, "pk")
    return found.values_list(*(column for part in _PARTS for column in prepared.columns(*part)))


def _notice(row: Sequence[Any]) -> Notice:
    """Does what `select_related` would in a query that is not prepared."""
    values = iter(row)
    notice, message, *its_parts = (
        prepared.instance(model, [next(values) for _ in prepared.columns(model)]) for model, _ in _PARTS
    )
    if notice.message_id:
        message.channel, message.topic, message.author = its_parts
        notice.message = message
    return cast(Notice, notice)


def _delivery(agent: Account, ids: list[int], room: int) -> Delivery | None:
    found = list(map(_notice, _with_messages(notices=ids)))
    subjects = list(dict.fromkeys(map(notice_text.subject, found)))
    found.sort(key=lambda notice: subjects.index(notice_text.subject(notice)))
    delivery, least = None, 1 + (len(found) > 1 and found[0].kind == NoticeKind.BACKLOG)
    for count in range(least, min(len(found), MOST_AT_ONCE) + 1):
        written = notice_text.write(agent, found[:count], more=count < len(found))
        if delivery and len(written) > room:
            break
        delivery = Delivery([notice.pk for notice in found[:count]], written)
    return delivery


def _unclaimed(found: QuerySet[Notice]) -> QuerySet[Notice]:
    """Locks them, but for those being delivered just now. Waiting for those could deadlock with their agent's call."""
    return found.select_for_update(of=["self"], skip_locked=True)
