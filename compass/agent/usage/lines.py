"""Reads a growing file of JSON lines from where the last read stopped, holding one line at a time."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

LONGEST_LINE = 4 * 1024 * 1024  # No model's answer is this long. A picture or a tool's result may be.
_CHECKED_BYTES = 512


@dataclass
class Bookmark:
    """How far a file has been read, and what was amiss."""

    offset: int = 0
    check: str = ""
    """A digest of the bytes before `offset`. A file that has others there is no longer the one that was read."""
    skipped: int = 0
    torn: bool = False
    replaced: bool = False
    error: str = ""


def read_on(path: Path, bookmark: Bookmark) -> Iterator[Any]:
    with path.open("rb") as file:
        if bookmark.offset and _digest_before(file, bookmark.offset) != bookmark.check:
            bookmark.offset, bookmark.skipped, bookmark.replaced = 0, 0, True
        file.seek(bookmark.offset)
        bookmark.torn = False
        while line := file.readline(LONGEST_LINE):
            too_long = len(line) == LONGEST_LINE and not line.endswith(b"\n")
            while len(line) == LONGEST_LINE and not line.endswith(b"\n"):
                line = file.readline(LONGEST_LINE)
            if not line.endswith(b"\n"):  # It may still be being written, so the next read starts with it.
                bookmark.torn = True
                break
            bookmark.offset = file.tell()
            if too_long or line.isspace():
                continue
            try:
                yield json.loads(line)
            except (ValueError, RecursionError):
                bookmark.skipped += 1
        bookmark.check = _digest_before(file, bookmark.offset)


def _digest_before(file: BinaryIO, offset: int) -> str:
    start = file.seek(max(0, offset - _CHECKED_BYTES))
    return hashlib.sha256(file.read(offset - start)).hexdigest()
