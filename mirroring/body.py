"""Renders a mirror's comment. All that users and agents wrote is quoted, with mentions and HTML disabled."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import urlencode

from django.urls import reverse

from compass.comms.blocks import AnswerBlock, AskBlock, AskState, Question
from compass.comms.schemas import MessageOut
from forge.owner_header import stamp
from forge.providers import registry
from forge.providers.types import LARGEST_BODY_BYTES

ZERO_WIDTH_SPACE = "\u200b"

# Escapes would show inside code, and telling code from prose the way each forge does is a guess.
_ACTIVE = re.compile(
    r"""
      (?<![A-Za-z0-9]) @ (?=\S)                 # a mention
    | linear\.app/ [^/\s]*+ / (?=profiles)      # a mention on Linear, by address
    | & (?=\#|commat;)                          # either, spelt with an entity
    | < (?=[A-Za-z/!?])                         # HTML, which can end the quote or be a marker
    | \[ (?=\^)                                 # a footnote, which is drawn outside the quote
    """,
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Frame:
    """Everything in the comment apart from the messages."""

    service: str
    actor: str
    owner: str | None
    marker: str
    note: str = ""
    public_url: str = ""
    earlier: int = 0
    """Messages of the topic that came before the ones mirrored."""


class Body(NamedTuple):
    text: str
    message_ids: list[int]
    """Of the messages that fitted."""


def render(frame: Frame, messages: Sequence[MessageOut]) -> Body:
    """`messages` run oldest first, which is the order in which they are dropped to fit."""
    entries = [f"{_byline(message)}\n\n{quote(_content(message))}" for message in messages]
    room = LARGEST_BODY_BYTES - _size(_assemble(frame, messages, [], dropped=len(entries), cut=10**9))
    fitting = sum(size <= room for size in accumulate(_size(f"{entry}\n\n") for entry in reversed(entries)))
    if fitting:
        text = _assemble(frame, messages, entries[-fitting:], dropped=len(entries) - fitting)
        return Body(text, [message.id for message in messages[-fitting:]])
    beginning = entries[-1].encode()[: room - _size("\n\n")].decode(errors="ignore")
    text = _assemble(frame, messages, [beginning], dropped=len(entries) - 1, cut=len(entries[-1]) - len(beginning))
    return Body(text, [messages[-1].id])


def quote(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in _inert(text).splitlines())


def _inert(text: str) -> str:
    return _ACTIVE.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", text)


def _assemble(frame: Frame, messages: Sequence[MessageOut], entries: list[str], *, dropped: int, cut: int = 0) -> str:
    missing = frame.earlier + dropped
    paragraphs = [
        _origin(frame, messages),
        frame.note and f"**Note** from `{frame.actor}`\n\n{quote(frame.note)}",
        f"_{missing} earlier {'message was' if missing == 1 else 'messages were'} dropped to fit._" if missing else "",
        *entries,
        f"_This message was cut to fit: {cut:,} characters are missing._" if cut else "",
    ]
    text = stamp("\n\n".join(filter(None, paragraphs)), frame.service, frame.actor, frame.owner)
    return f"{text}\n\n{frame.marker}" if registry.forges()[frame.service].hides_html_comments else text


def _origin(frame: Frame, messages: Sequence[MessageOut]) -> str:
    channel, topics = messages[0].channel, {message.topic for message in messages}
    place, address = f"`{channel}`, {len(topics)} topics", frame.public_url + reverse("web:channel", args=[channel])
    if len(topics) == 1:
        place = f"`{channel}`, topic {_as_code(messages[0].topic)}"
        address += f"?{urlencode({'topic': messages[0].topic})}"
    return f"From the channel {place}{f' ([open in Compass]({address}))' if frame.public_url else ''}."


def _as_code(line: str) -> str:
    inert = _inert(line).replace("`", "'")
    return f"`{inert}`"


def _byline(message: MessageOut) -> str:
    who = f"`{message.author}` (agent)" if message.by_agent else f"`{message.author}`"
    verb = "**asked**" if message.ask else "**answered**" if message.answer else "wrote"
    since = ", and it was **withdrawn**" if message.ask and message.ask.state == AskState.WITHDRAWN else ""
    return f"{who} {verb} on {message.posted_at:%Y-%m-%d at %H:%M} UTC{since}"


def _content(message: MessageOut) -> str:
    if message.ask:
        return _ask(message.ask)
    return _answer(message.answer) if message.answer else message.text


def _ask(ask: AskBlock) -> str:
    return "\n\n".join(part for question in ask.questions for part in _question(question) if part)


def _question(question: Question) -> list[str]:
    options = [
        f"{index + 1}. **{option.label}**{' (recommended)' if index == question.recommended else ''}"
        + (option.description and f": {option.description}")
        for index, option in enumerate(question.options)
    ]
    several = "Several may be chosen." if question.allow_multiple and options else ""
    return [question.header and f"**{question.header}**", question.text, "\n".join(options), several]


def _answer(block: AnswerBlock) -> str:
    parts = []
    for answer in block.answers:
        chosen = "\n".join(f"- {label}" for label in answer.labels)
        parts += [f"**{answer.subject}**", chosen, "_Skipped._" if answer.skipped else answer.text]
    return "\n\n".join(filter(None, parts))


def _size(text: str) -> int:
    return len(text.encode())
