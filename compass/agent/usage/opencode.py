"""OpenCode's database, which holds every conversation. A subagent is a session with a parent."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from compass.agent.usage.lines import Bookmark
from compass.agent.usage.records import Reader, Request, Tokens

_MESSAGES = """
    WITH RECURSIVE family(id) AS (SELECT ? UNION SELECT session.id FROM session JOIN family ON parent_id = family.id)
    SELECT time_updated, data FROM message WHERE session_id IN family AND time_updated >= ?
"""
_COMMITTED_WITHIN_MS = 60_000  # A row is stamped before it is committed, so each read overlaps the last.


class OpenCodeReader(Reader):
    def transcript(self, event: dict[str, Any]) -> str:
        folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "opencode")
        return str(folder / (os.environ.get("OPENCODE_DB") or "opencode.db"))

    def entries(self, file: Path, session_id: str, bookmark: Bookmark) -> Iterator[Any]:
        try:
            with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as database:
                for updated, data in database.execute(_MESSAGES, (session_id, bookmark.offset - _COMMITTED_WITHIN_MS)):
                    bookmark.offset = max(bookmark.offset, updated)
                    yield json.loads(data)
        except (sqlite3.Error, ValueError) as error:
            raise OSError(str(error)) from error

    def usage_in(self, entry: dict[str, Any]) -> Request | None:
        if entry["role"] != "assistant":
            return None
        usage, created = entry["tokens"], entry["time"]["created"]
        cache = usage["cache"]
        tokens = Tokens(usage["input"], usage["output"] + usage["reasoning"], cache["read"], cache["write"])
        # A fork's copy of a message has a new id. Two subagents may start in one millisecond, but not with one size.
        return Request(f"{created} {tokens.prompt} {tokens.output}", created / 1000, entry["modelID"], tokens)


READER = OpenCodeReader()
