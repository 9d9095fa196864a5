"""The header that says which agent or user wrote a body, since all are posted under Compass's one identity."""

import re
from typing import NamedTuple

from forge.providers import registry

_MOST_ROUNDS = 8
_MARKER = re.compile(r"<!--\s*+/?compass[:-][^<>]*+>", re.IGNORECASE)
_VISIBLE_LINE = re.compile(r"^ {0,3}Posted through Compass by [^\n]*+(?:\s++---$)?", re.IGNORECASE | re.MULTILINE)
_HEADER = re.compile(
    r"(?:<!-- compass:owner v1 [^<>\n]*-->\s*)?Posted through Compass by "
    r"(?:the agent )?`([a-z0-9-]{1,39})`(?:, owned by `([a-z0-9-]{1,39})`)?"
)


class Writer(NamedTuple):
    handle: str
    owner: str | None
    """None for a user."""


def writer(body: str) -> Writer | None:
    """Returns who the header names. Anyone can copy one, so it counts only in a post by Compass's own identity."""
    return Writer(header[1], header[2]) if (header := _HEADER.match(body)) else None


def stamp(body: str, service: str, author: str, owner: str | None) -> str:
    """Puts the header at the start of the body, replacing any that it had. `owner` is None if a user wrote it.

    Handles are written as code, because the same name on the forge may be a stranger's.
    """
    who = f"the agent `{author}`, owned by `{owner}`" if owner else f"`{author}`"
    stamped = f"Posted through Compass by {who}.\n\n---\n\n{unstamped(body)}"
    if owner and registry.forges()[service].hides_html_comments:
        return f"<!-- compass:owner v1 agent={author} owner={owner} -->\n{stamped}"
    return stamped


def unstamped(body: str) -> str:
    """Removes headers and markers, repeatedly, since removing one can join the halves of another."""
    for _ in range(_MOST_ROUNDS):
        if (shorter := _VISIBLE_LINE.sub("", _MARKER.sub("", body)).lstrip("\n")) == body:
            return body
        body = shorter
    # Thousands of nested markers would take seconds. No marker or header can form across "<>".
    return _VISIBLE_LINE.sub("<>", _MARKER.sub("<>", body))
