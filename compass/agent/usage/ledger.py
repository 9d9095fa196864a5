"""What this machine has read, counted and sent. It is an SQLite file, so a long conversation takes no more memory."""

from __future__ import annotations

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from compass.agent import state
from compass.agent.usage.lines import Bookmark
from compass.agent.usage.records import QUARTER_HOUR, Tokens

KEPT_SECONDS = 60 * 24 * 3600
_WAIT_SECONDS = 600  # For another conversation's read.

_TABLES = """
    PRAGMA foreign_keys = ON;
    CREATE TABLE IF NOT EXISTS conversations (id INTEGER PRIMARY KEY, name UNIQUE, seat, read_at, lineage, facts);
    CREATE TABLE IF NOT EXISTS bookmarks (
        conversation INTEGER REFERENCES conversations ON DELETE CASCADE, path, bookmark,
        PRIMARY KEY (conversation, path)
    );
    CREATE TABLE IF NOT EXISTS requests (
        id PRIMARY KEY, conversation INTEGER REFERENCES conversations ON DELETE CASCADE, tokens
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS requests_by_conversation ON requests (conversation);
    CREATE TABLE IF NOT EXISTS totals (
        conversation INTEGER REFERENCES conversations ON DELETE CASCADE, quarter, model, context, tier, at, tokens,
        unsent, UNIQUE (conversation, quarter, model, context, tier)
    );
    CREATE INDEX IF NOT EXISTS unsent_totals ON totals (conversation) WHERE unsent;
    CREATE TABLE IF NOT EXISTS forgotten (until);
"""
_TOTAL = "conversation = ? AND quarter = ? AND model = ? AND context = ? AND tier = ?"


@dataclass
class Conversation:
    id: int
    began: float
    """Since when it has been followed. What it used before that belongs to no task."""
    transcript: str = ""
    had_a_turn: bool = False
    recognised: bool = False
    counted: dict[str, Tokens] = field(default_factory=dict)
    """By `Reader.family`."""
    names: dict[str, str] = field(default_factory=dict)
    """For each family, the model of its last request."""
    inherited: dict[str, Tokens] | None = None
    """What its `Summary` started from, once that is known."""
    lineage: str = ""

    @classmethod
    def of(cls, facts: str) -> Conversation:
        conversation = cls(**json.loads(facts))
        for sums in (conversation.counted, conversation.inherited or {}):
            sums.update({model: Tokens(*counts) for model, counts in sums.items()})
        return conversation


def file() -> Path:
    return state.folder() / "usage.db"


class Ledger:
    def __init__(self) -> None:
        file().touch(mode=0o600)
        self._database = sqlite3.connect(file(), timeout=_WAIT_SECONDS, isolation_level=None)
        self._database.executescript(_TABLES)
        self._run = self._database.execute

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A bookmark moves only together with the counts of what it passed."""
        with self._database:
            self._run("BEGIN IMMEDIATE")
            yield

    def conversation(self, name: str, began: float) -> Conversation:
        """Adds it if it is new."""
        if row := self._run("SELECT facts FROM conversations WHERE name = ?", (name,)).fetchone():
            return Conversation.of(row[0])
        return Conversation(self._run("INSERT INTO conversations (name) VALUES (?)", (name,)).lastrowid or 0, began)

    def save(self, conversation: Conversation, seat: str) -> None:
        values = (seat, time.time(), conversation.lineage, json.dumps(asdict(conversation)), conversation.id)
        self._run("UPDATE conversations SET seat = ?, read_at = ?, lineage = ?, facts = ? WHERE id = ?", values)

    def of_lineage(self, lineage: str) -> list[Conversation]:
        rows = self._run("SELECT facts FROM conversations WHERE lineage = ?", (lineage,))
        return [Conversation.of(facts) for (facts,) in rows]

    def read_since(self, seat: str, since: float) -> list[Conversation]:
        rows = self._run("SELECT facts FROM conversations WHERE seat = ? AND read_at >= ?", (seat, since))
        return [Conversation.of(facts) for (facts,) in rows]

    def bookmarks(self, conversation: Conversation) -> dict[str, Bookmark]:
        rows = self._run("SELECT path, bookmark FROM bookmarks WHERE conversation = ?", (conversation.id,))
        return {path: Bookmark(**json.loads(bookmark)) for path, bookmark in rows}

    def save_bookmarks(self, conversation: Conversation, bookmarks: dict[str, Bookmark]) -> None:
        self._run("DELETE FROM bookmarks WHERE conversation = ?", (conversation.id,))
        for path, bookmark in bookmarks.items():
            self._run("INSERT INTO bookmarks VALUES (?, ?, ?)", (conversation.id, path, json.dumps(asdict(bookmark))))

    def uncounted(self, conversation: Conversation, request_id: str, tokens: Tokens) -> Tokens:
        """Returns the part of a request that no conversation has counted yet, and notes that one now has."""
        key = hashlib.sha256(request_id.encode(errors="replace")).digest()[:16]
        row = self._run("SELECT tokens FROM requests WHERE id = ?", (key,)).fetchone()
        known = Tokens(*json.loads(row[0])) if row else Tokens()
        if any(new := tokens.beyond(known)):
            self._run("REPLACE INTO requests VALUES (?, ?, ?)", (key, conversation.id, json.dumps(known.plus(new))))
        return new

    def add(self, conversation: Conversation, at: float, model: str, context: int, tier: str, tokens: Tokens) -> None:
        key = (conversation.id, int(at // QUARTER_HOUR), model, context, tier)
        if row := self._run(f"SELECT at, tokens FROM totals WHERE {_TOTAL}", key).fetchone():
            at, tokens = max(at, row[0]), tokens.plus(Tokens(*json.loads(row[1])))
        self._run("REPLACE INTO totals VALUES (?, ?, ?, ?, ?, ?, ?, 1)", (*key, at, json.dumps(tokens)))

    def unsent(self, seat: str, before: float, most: int) -> list[Any]:
        """Rows of the conversation's name and facts, then the total's key, time and tokens."""
        statement = """
            SELECT name, facts, conversation, quarter, model, context, tier, at, tokens
            FROM totals JOIN conversations ON id = conversation WHERE unsent AND seat = ? AND at < ? LIMIT ?
        """
        return self._run(statement, (seat, before, most)).fetchall()

    def mark_sent(self, rows: list[Any]) -> None:
        """A total that has grown meanwhile stays unsent."""
        with self.writing():
            statement = f"UPDATE totals SET unsent = 0 WHERE {_TOTAL} AND at = ? AND tokens = ?"
            self._database.executemany(statement, [row[2:] for row in rows])

    def forget_old(self) -> float:
        """Returns the time up to which a request may have been counted and forgotten, and so must not be counted."""
        old = (time.time() - KEPT_SECONDS,)
        if last := self._run("SELECT max(read_at) FROM conversations WHERE read_at < ?", old).fetchone()[0]:
            self._run("DELETE FROM conversations WHERE read_at < ?", old)
            self._run("REPLACE INTO forgotten (rowid, until) VALUES (1, ?)", (last,))
        return float(self._run("SELECT coalesce(max(until), 0) FROM forgotten").fetchone()[0])
