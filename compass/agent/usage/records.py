"""What a harness's record says about tokens, and the class that reads one. Nothing else is taken from a record."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from compass.agent.usage import lines
from compass.agent.usage.lines import Bookmark

# Some models cost more for each token of a request whose prompt is longer than one of these. Requests are summed
# apart at each, so that the server can price the sums. A test holds the list against the server's prices.
CONTEXT_STEPS = (0, 32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288)
QUARTER_HOUR = 900
"""Totals are kept for each. Every time zone's days begin on one."""
TIERS = ("fast", "priority", "flex")
MOST_TOKENS = 10**12
MODEL_PATTERN = r"[a-z0-9][a-z0-9._:@+-]{0,99}"


class Tokens(NamedTuple):
    """No token is in two fields. Reasoning is output."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    web_searches: int = 0

    def plus(self, other: Tokens) -> Tokens:
        return Tokens(*(mine + theirs for mine, theirs in zip(self, other)))

    def beyond(self, other: Tokens) -> Tokens:
        return Tokens(*(max(0, mine - theirs) for mine, theirs in zip(self, other)))

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write + self.cache_write_1h

    def checked(self) -> Tokens:
        if not all(type(count) is int and 0 <= count < MOST_TOKENS for count in self):
            raise ValueError("These are not counts of tokens.")
        return self


class Request(NamedTuple):
    """One call to a model. A record may list it many times, and a fork's record may copy it."""

    id: str
    at: float
    model: str
    tokens: Tokens
    tier: object = None


class Summary(NamedTuple):
    """The harness's own sums for a conversation, which include calls that its record does not list."""

    lineage: str
    """The same for a conversation and its forks, whose sums start from their parent's."""
    by_model: dict[str, Tokens]


class Reader:
    """Reads the record of one harness. The defaults are for a file with a JSON object on each line."""

    def transcript(self, event: dict[str, Any]) -> str:
        """The path of the conversation's own record, or "" if the event does not say."""
        return str(event.get("transcript_path") or "")

    def subagent_files(self, transcript: Path, session_id: str) -> list[Path]:
        return []

    def entries(self, file: Path, session_id: str, bookmark: Bookmark) -> Iterator[Any]:
        """Yields the entries after the bookmark, and moves it."""
        return lines.read_on(file, bookmark)

    def usage_in(self, entry: dict[str, Any]) -> Request | Summary | None:
        """May raise `LookupError`, `TypeError`, `ValueError` or `AttributeError` for an entry in an unknown form."""
        raise NotImplementedError

    def family(self, model: str) -> str:
        """The name that a model's requests and its part of a `Summary` have in common."""
        return model


def moment(text: str | None) -> float:
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp() if text else time.time()


def model_name(text: str) -> str:
    """Only the last part, since a local model may be named by its path, and a hosted one by its account."""
    name = re.split(r"[/\\]", text.strip().lower())[-1].partition("[")[0]
    return name if re.fullmatch(MODEL_PATTERN, name) else "unknown"
