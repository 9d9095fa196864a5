"""The template context of a post: a message or an ask, with what the user may do to it."""

from collections.abc import Collection, Sequence
from typing import Any

from asks import selectors
from asks.schemas import AskOut
from compass.accounts.models import Account
from compass.comms.blocks import AskState
from compass.comms.schemas import MessageOut
from compass.web.layout import Layout
from mirroring.models import State

Post = dict[str, Any]


def from_messages(user: Account, layout: Layout, messages: Sequence[MessageOut]) -> list[Post]:
    asks = asks_by_id(user, layout, [message.id for message in messages if message.ask])
    return [{**dict(message), **asks.get(message.id, {})} for message in messages]


def asks_by_id(user: Account, layout: Layout, ids: Collection[int]) -> dict[int, Post]:
    answerable = {item.ask_id for item in layout.inbox}
    own = {agent.handle for agent in layout.agents if agent.owner_id == user.pk}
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
