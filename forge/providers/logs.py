"""Turns the last bytes of a job's log into plain text."""

import re

from compass.core.payloads import storable, without_terminal_codes
from forge.providers.types import LogTail

LONGEST_PART_LINE = 200
CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def tail_of(name: str, conclusion: str | None, raw: bytes, max_bytes: int) -> LogTail:
    """`raw` has one byte more than `max_bytes` if the log began earlier.

    A cut can fall inside a character or an escape code, so the text starts at a whole line if one is near.
    """
    if truncated := len(raw) > max_bytes:
        line_end = raw.find(b"\n", 0, LONGEST_PART_LINE)
        raw = raw[max(line_end, 0) + 1 :].lstrip(CONTINUATION_BYTES)
    text = without_terminal_codes(storable(raw.decode("utf-8-sig", errors="replace")))
    return LogTail(
        name=name, conclusion=conclusion, text=re.sub(r"\r\n?", "\n", text).rstrip("\n"), truncated=truncated
    )
