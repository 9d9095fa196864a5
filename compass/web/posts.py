"""The template context of a post: a message or an ask, with its mirrors and what the user may do to it."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from django.http import HttpRequest

from asks import selectors
from asks.schemas import AskOut
from compass.accounts.models import Account
from compass.comms.blocks import AskState, Question
from compass.comms.schemas import MessageOut
from compass.web.mirror_status import MirrorStatus
from mirroring.schemas import MirrorOut
from mirroring.selectors import following_answers

Post = dict[str, Any]

MOST_KEPT = 200


def kept_ask_ids(request: HttpRequest) -> list[int]:
    """Returns the asks that an open page wants rendered in any case: those with a draft, the focus or the pointer."""
    return [int(each) for each in re.findall(r"\b[0-9]{1,18}\b", request.headers.get("Compass-Keep", ""))[:MOST_KEPT]]


def from_messages(user: Account, messages: Sequence[MessageOut], mirrors: Sequence[MirrorOut]) -> list[Post]:
    """`mirrors` are those that no ask carries. One of a set of messages is shown under the last of them."""
    asks = asks_by_id(user, [message.id for message in messages if message.ask])
    found = {message.id: {**dict(message), **asks.get(message.id, {}), "other_mirrors": []} for message in messages}
    for mirror in mirrors:
        if mirror.topic is None and (post := found.get(mirror.ask_id or mirror.message_ids[-1])):
            post["other_mirrors"].append(MirrorStatus.of_messages(mirror, len(mirror.message_ids), post["id"]))
    return list(found.values())


def with_kept_asks(
    user: Account, shown: list[Post], ids: Collection[int], channel: str, topic: str | None
) -> list[Post]:
    """Adds to a page of posts those of the kept asks that are in the same channel and topic, but on another page."""
    kept = [
        {**post, "author": ask.agent, "by_agent": True, "topic": ask.topic, "posted_at": ask.posted_at}
        for post in asks_by_id(user, set(ids) - {each["id"] for each in shown}).values()
        if (ask := post["ask"]).channel == channel and (not topic or ask.topic == topic)
    ]
    return sorted([*shown, *kept], key=lambda post: post["id"])


def asks_by_id(user: Account, ids: Collection[int]) -> dict[int, Post]:
    asks = selectors.by_message(user, ids).values()
    still_open = [ask.id for ask in asks if ask.state == AskState.OPEN]
    rights = defaultdict(selectors.Rights, selectors.rights(user, still_open))
    publishing = following_answers([ask.mirror.id for ask in asks if ask.mirror and rights[ask.id].answer])
    return {
        ask.id: {
            "id": ask.id,
            "ask": ask,
            "questions": _with_choices(ask),
            "mirror": ask.mirror and MirrorStatus.of_ask(ask.mirror, ask),
            "answerable": rights[ask.id].answer,
            "withdrawable": rights[ask.id].withdraw,
            "publishes": ask.mirror is not None and ask.mirror.id in publishing,
        }
        for ask in asks
    }


def _with_choices(ask: AskOut) -> list[tuple[Question, list[int]]]:
    chosen = {answer.question: answer.options for answer in ask.answers or []}
    return [(question, chosen.get(question.id, [])) for question in ask.questions]
