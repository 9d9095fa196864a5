"""Tells an agent, as a conversation starts, who it works with. Only handles and names go in, so it needs no fence."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from asks.selectors import sent_to
from compass.accounts.models import Account, Channel

MOST_NAMED = 8


def introduce(agent: Account) -> str:
    """Returns "" for an agent that works alone."""
    return " ".join(_sentences(agent))


def _sentences(agent: Account) -> Iterator[str]:
    if agent.parent is not None and agent.parent.retired_at is None:
        yield f"Your owner made @{agent.parent} your lead, so it may assign you work."
    children = agent.children.filter(retired_at=None, dormant_since=None).order_by("handle")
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
