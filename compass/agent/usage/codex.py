"""Codex's rollout, which has a record of every call. A subagent's rollout names the conversation in its first line."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from compass.agent.usage.records import Reader, Request, Tokens, moment

_HEAD_BYTES = 1024


class CodexReader(Reader):
    def subagent_files(self, transcript: Path, session_id: str) -> list[Path]:
        # Rollouts are filed as sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl, and a subagent's is the later.
        days = [day for day in transcript.parent.parent.parent.parent.glob("[0-9]*/*/*") if day >= transcript.parent]
        mark = f'"session_id":"{session_id}"'.encode()
        others = (file for day in days for file in day.glob("rollout-*.jsonl") if file != transcript)
        return sorted(file for file in others if mark in _head(file))

    def usage_in(self, entry: dict[str, Any]) -> Request | None:
        if entry.get("type") != "token_usage_record":
            return None
        record = entry["payload"]
        usage = record["usage"]
        read, written = usage["cached_input_tokens"], usage.get("cache_write_input_tokens", 0)
        tokens = Tokens(usage["input_tokens"] - read - written, usage["output_tokens"], read, written)
        # A local model's server may give every response the same id.
        key = f"{record['thread_id']} {record['response_id']} {record['thread_token_usage']['total_tokens']}"
        return Request(key, moment(entry["timestamp"]), record["model"], tokens, record.get("service_tier"))


def _head(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(_HEAD_BYTES)
    except OSError:  # Another conversation's, archived a moment ago.
        return b""


READER = CodexReader()
