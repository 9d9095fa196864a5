"""The template context of a post: a message or an ask, with what the user may do to it."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from django.http import HttpRequest

from asks import selectors
from asks.schemas import AskOut
from compass.accounts.models import Account
from compass.comms.blocks import AskState
from compass.comms.schemas import MessageOut
from compass.web.layout import Layout
from mirroring.models import State

Post = dict[str, Any]

MOST_KEPT = 200


def kept_ask_ids(request: HttpRequest) -> list[int]:
    """Returns the asks that an open page wants rendered in any case: those with a draft, the focus or the pointer."""
    return [int(each) for each in re.findall(r"\b[0-9]{1,18}\b", request.headers.get("Compass-Keep", ""))[:MOST_KEPT]]


def from_messages(user: Account, layout: Layout, messages: Sequence[MessageOut]) -> list[Post]:
    asks = asks_by_id(user, layout, [message.id for message in messages if message.ask])
    return [{**dict(message), **asks.get(message.id, {})} for message in messages]


def with_kept_asks(
    user: Account, layout: Layout, shown: list[Post], ids: Collection[int], channel: str, topic: str | None
) -> list[Post]:
    """Adds to a page of posts those of the kept asks that are in the same channel and topic, but on another page."""
    kept = [
        {**post, "author": ask.agent, "by_agent": True, "topic": ask.topic, "posted_at": ask.posted_at}
        for post in asks_by_id(user, layout, set(ids) - {each["id"] for each in shown}).values()
        if (ask := post["ask"]).channel == channel and (not topic or ask.topic == topic)
    ]
    return sorted([*shown, *kept], key=lambda post: post["id"])


def asks_by_id(user: Account, layout: Layout, ids: Collection[int]) -> dict[int, Post]:
    awaited = selectors.answerable(user).filter(pk__in=ids, state=AskState.OPEN, agent__retired_at=None)
    answerable = set(awaited.values_list("pk", flat=True))
    own = {agent.handle for agent in layout.fleet if agent.owner_id == user.pk}
    return {
        ask.id: _ask_context(ask, answerable=ask.id in answerable, own=ask.agent in own)
        for ask in selectors.by_message(user, ids).values()
    }


def _ask_context(ask: AskOut, *, answerable: bool, own: bool) -> Post:
    chosen = {answer.question: answer.options for answer in ask.answers or []}
    mirrored = ask.mirror is not None and ask.mirror.state != State.REFUSED
    return {
        "id": ask.id,
        "ask": ask,
        "questions": [(question, chosen.get(question.id, [])) for question in ask.questions],
        "mirror": ask.mirror,
        "answerable": answerable,
        "withdrawable": own and ask.state == AskState.OPEN,
        "publishes": answerable and mirrored,
        # In manual mode, an agent's answer is published only when a person mirrors the ask again.
        "mirrorable": not mirrored or bool(ask.answered_by_agent),
    }
