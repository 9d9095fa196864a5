"""The lines of `compass-agent status` that say why an agent's usage may be too low."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from compass.agent.connect import short_path
from compass.agent.identity import Seat
from compass.agent.usage import collector, ledger
from compass.agent.usage.ledger import Conversation, Ledger
from compass.agent.usage.lines import Bookmark

SHOWN_SECONDS = 24 * 3600


def find(seat: Seat) -> Iterator[str]:
    if (note := collector.failure_note(seat)).exists():
        yield f"not sent, and tried again after the next turn: {note.read_text()}"
    if not ledger.file().exists():
        return
    try:
        with closing(Ledger()) as opened:
            for conversation in opened.read_since(collector.name_of(seat), time.time() - SHOWN_SECONDS):
                if conversation.had_a_turn:
                    yield from _of_conversation(conversation, opened.bookmarks(conversation))
    except sqlite3.DatabaseError as error:
        yield f"{short_path(ledger.file())} is damaged ({error}), so nothing is counted. Delete it."


def _of_conversation(conversation: Conversation, bookmarks: dict[str, Bookmark]) -> Iterator[str]:
    if not conversation.transcript:
        yield "a conversation keeps no transcript, so it is not counted"
    for path, bookmark in bookmarks.items():
        name = short_path(Path(path))
        if bookmark.error:
            yield f"{name} cannot be read ({bookmark.error}), so it is not counted"
        elif path == conversation.transcript and not conversation.recognised:
            yield f"{name} has no tokens in a form that this version knows, so it is not counted"
        elif bookmark.skipped:
            yield f"{name} has damaged or unknown lines ({bookmark.skipped}), which are not counted"
        if bookmark.torn:
            yield f"{name} ends in the middle of a line, which is counted once it is whole"
        if bookmark.replaced:
            yield f"{name} was cut or replaced, and read again. Nothing is counted twice, but lines may have been lost"
