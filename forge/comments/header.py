"""Everything is posted under Compass's one identity, so a body has to say whose it is."""

import re

from forge.models import Service

_MOST_ROUNDS = 8
_MARKER = re.compile(r"<!--\s*+/?compass[:-][^<>]*+>", re.IGNORECASE)
_VISIBLE_LINE = re.compile(r"^ {0,3}Posted through Compass by [^\n]*+(?:\s++---$)?", re.IGNORECASE | re.MULTILINE)


def stamp(body: str, service: Service, author: str, owner: str | None) -> str:
    """Opens the body with the header of an agent, or with no owner of a user, in place of any that it had.

    Handles are written as code, because the same name on the forge may be a stranger's.
    """
    who = f"the agent `{author}`, owned by `{owner}`" if owner else f"`{author}`"
    stamped = f"Posted through Compass by {who}.\n\n---\n\n{unstamped(body)}"
    if owner and service == Service.GITHUB:  # Linear would show it as text.
        return f"<!-- compass:owner v1 agent={author} owner={owner} -->\n{stamped}"
    return stamped


def unstamped(body: str) -> str:
    """Removing one header or marker can join the halves of another, so it goes on until none is left."""
    for _ in range(_MOST_ROUNDS):
        if (shorter := _VISIBLE_LINE.sub("", _MARKER.sub("", body)).lstrip("\n")) == body:
            return body
        body = shorter
    # Thousands of nested markers would take seconds. No marker or header can form across "<>".
    return _VISIBLE_LINE.sub("<>", _MARKER.sub("<>", body))
