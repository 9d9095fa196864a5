"""Queues notices for an agent, such as an answer or a mention, and turns them into the text that it is given."""

from collections.abc import Collection
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from compass.accounts import channels
from compass.accounts.models import Account
from compass.accounts.presence import RunState
from compass.comms import tool_text
from compass.comms.models import Cause, Message, Notice, NoticeKind
from compass.comms.selectors import describe_message
from compass.core import events, prepared
from compass.core.tenancy import lock

MOST_AT_ONCE = 20
MOST_CHARACTERS = 6000
"""The most characters in one delivery. It leaves room for a reminder within the harnesses' limits on hook text."""

_WITHOUT_HOOKS = (RunState.NO_HOOKS, RunState.ENDED)


class Delivery(NamedTuple):
    """Text for the agent, and the ids of the notices in it."""

    ids: list[int]
    text: str


def topic(agent: Account) -> str:
    """Returns the `listening.wait_for` topic that is woken whenever a notice is queued for the agent."""
    return f"notices {agent.pk}"


def queue_message(agent: Account, kind: NoticeKind, message: Message) -> None:
    Notice.objects.create(agent=agent, kind=kind, message=message, cause=Cause.of(message.author))
    events.wake(topic(agent))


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
) -> None:
    """Queues a notice that something happened, unless the agent did it itself or is retired.

    `sentence` is given outside the fence, so it holds only Compass's words, handles, refs and numbers, with no full
    stop: "@kit handed you 2 tasks". What anyone wrote, even a task's key, goes in `text`. A `message` is shown in full.
    With a `key` it replaces any undelivered notice that has the same one.
    """
    if by == agent or agent.retired_at:
        return
    if key:
        withdraw(agent, key)
    cause, author = (Cause.of(by), by.handle) if isinstance(by, Account) else (by, "")
    agent.notices.create(
        kind=kind, sentence=sentence, cause=cause, author=author, text=text, ref=ref, message=message, key=key
    )
    events.wake(topic(agent))


def withdraw(agent: Account, *keys: str) -> None:
    """Deletes the undelivered notices with these keys, whose news no longer holds."""
    agent.notices.filter(key__in=keys).delete()


def queue_pull_request(agent: Account, ref: str, gate: str, reason: str) -> None:
    """Queues a notice of a gate, in place of any undelivered one about that ref.

    The new notice has a new id, so a late confirmation of the old one does not delete it.
    """
    lock(f"notice {agent.pk} {ref}")
    agent.notices.filter(kind=NoticeKind.PULL_REQUEST, ref=ref).delete()
    Notice.objects.create(agent=agent, kind=NoticeKind.PULL_REQUEST, ref=ref, gate=gate, reason=reason)
    events.wake(topic(agent))


def undelivered(agent: Account, *, room: int = MOST_CHARACTERS) -> Delivery | None:
    """Returns the oldest notices that fit in `room` characters, at least one, without marking them delivered."""
    return _delivery(agent, _waiting(agent), room) if _has_any(agent) else None


def mark_delivered(agent: Account, ids: Collection[int]) -> None:
    """Deletes these notices. Ids that are unknown, or another agent's, are ignored."""
    agent.notices.filter(pk__in=ids).delete()


def mark_read(agent: Account, message_ids: Collection[int]) -> None:
    """Deletes the notices about messages that the agent has just read through a tool or route."""
    agent.notices.filter(message__in=message_ids).delete()


def deliver_without_hooks(agent: Account) -> str | None:
    """Returns the notices to add to a tool result, for an agent that has no hooks to bring them.

    No hook will confirm them either, so they are marked delivered at once.
    """
    if agent.run_state not in _WITHOUT_HOOKS or not _has_any(agent):
        return None
    # Hooks may have begun during a long call, and a parallel call may be taking the same notices.
    waiting = _waiting(agent).filter(agent__run_state__in=_WITHOUT_HOOKS)
    if delivery := _delivery(agent, waiting.select_for_update(of=["self"], skip_locked=True), MOST_CHARACTERS):
        mark_delivered(agent, delivery.ids)
        return delivery.text
    return None


def _has_any(agent: Account) -> bool:
    """A cheap check for every tool call and hook. `_waiting` costs several times as much to build and plan."""
    return bool(_first_notice(agent=agent.pk))


@prepared.Query
def _first_notice() -> QuerySet[Notice, Any]:
    return Notice.objects.filter(agent=prepared.Parameter("agent")).values_list("agent")[:1]


def _waiting(agent: Account) -> QuerySet[Notice]:
    in_its_channels = channels.among(channels.readable(agent), "message__channel")
    still_readable = Q(message=None) | Q(kind=NoticeKind.ANSWER) | in_its_channels
    return agent.notices.filter(still_readable).select_related("message__channel", "message__topic", "message__author")


def _delivery(agent: Account, waiting: QuerySet[Notice], room: int) -> Delivery | None:
    found = list(waiting.order_by("pk")[: MOST_AT_ONCE + 1])
    for count in range(min(len(found), MOST_AT_ONCE), 0, -1):
        written = _write(agent, found[:count], more=count < len(found))
        if len(written) <= room or count == 1:
            return Delivery([notice.pk for notice in found[:count]], written)
    return None


def _write(agent: Account, notices: list[Notice], *, more: bool) -> str:
    messages = {notice: describe_message(notice.message) for notice in notices if notice.message}
    fence = tool_text.fence_for(agent, list(messages.values()))
    for notice in notices:
        if message := messages.get(notice):
            tool_text.write_message(fence, message, agent)
        elif notice.gate:
            fence.mark("pull_request", notice.reason[: tool_text.SHOWN_LENGTH], ref=notice.ref, gate=notice.gate)
        if notice.text:
            fence.block(notice.kind, notice.text[: tool_text.SHOWN_LENGTH], ref=notice.ref, by=notice.author)
    if more:
        fence.mark("more", "Further notices follow with your next call.")
    return f"News for you: {', '.join(dict.fromkeys(map(_headline, notices)))}.\n{fence}"


def _headline(notice: Notice) -> str:
    if notice.sentence:
        return notice.sentence
    if (message := notice.message) is None:
        return f"{notice.ref} is now {notice.gate}"
    who = f"{'the agent' if message.author.is_agent else 'the person'} @{message.author}"
    if message.answer:
        return f"{who} answered your ask {message.answer['ask_id']}"
    return f"{who} mentioned you in {message.channel}" if notice.kind == NoticeKind.MENTION else f"{who} wrote to you"
