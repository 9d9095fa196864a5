"""Tells an agent, as a conversation starts, who it works with. Only handles and names go in, so it needs no fence."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from asks.selectors import sent_to
from compass.accounts.models import IN_USE, Account, Channel
from compass.comms import notices
from compass.comms.models import NoticeKind
from compass.harness.models import Conversation

MOST_NAMED = 8


def introduce(agent: Account) -> str:
    """Returns "" for an agent that works alone."""
    return " ".join(_sentences(agent))


def introduce_to_its_lead(agent: Account) -> None:
    """For a new conversation. A lead starts before its workers, so its own introduction could not name them."""
    if agent.parent is not None and not Conversation.objects.filter(agent=agent)[1:].exists():
        sentence = f"@{agent} has started as your worker"
        notices.queue_event(agent.parent, NoticeKind.CHILD, sentence, by=agent, wakes=False)


def _sentences(agent: Account) -> Iterator[str]:
    if agent.parent is not None and agent.parent.retired_at is None:
        yield f"Your owner made @{agent.parent} your lead, so it may assign you work."
        yield "It hears when you halt as done or blocked."
    children = agent.children.filter(IN_USE).order_by("handle")
    if names := _some(children.values_list("handle", flat=True), "@"):
        yield f"You lead {names}; compass_tree shows what they do."
    shared = Channel.objects.filter(memberships__account=agent, home_of=None, direct=False).order_by("name")
    if names := _some(shared.values_list("name", flat=True)):
        yield f"Your channels: {names}."
    if names := _some(sent_to(agent).values_list("pk", flat=True)):
        yield (
            f"Asks that wait for your answer: {names}. "
            "comms_list_messages shows one by its message_id, and comms_answer_ask answers it."
        )


def _some(names: QuerySet[Any, Any], prefix: str = "") -> str:
    first = list(names[: MOST_NAMED + 1])
    more = f" and {names.count() - MOST_NAMED} more" if len(first) > MOST_NAMED else ""
    return ", ".join(f"{prefix}{name}" for name in first[:MOST_NAMED]) + more
