"""Gemini CLI's chat record. It writes a message again each time that the message changes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from compass.agent.usage.records import Reader, Request, Tokens, moment


class GeminiReader(Reader):
    def subagent_files(self, transcript: Path, session_id: str) -> list[Path]:
        return sorted((transcript.parent / session_id).glob("*.jsonl"))

    def usage_in(self, entry: dict[str, Any]) -> Request | None:
        if entry.get("type") != "gemini" or not (usage := entry.get("tokens")):
            return None
        tokens = Tokens(
            input=usage["input"] - usage["cached"] + usage.get("tool", 0),
            output=usage["output"] + usage.get("thoughts", 0),
            cache_read=usage["cached"],
        )
        return Request(entry["id"], moment(entry["timestamp"]), entry["model"], tokens)


READER = GeminiReader()
