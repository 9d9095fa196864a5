"""oh-my-pi's session file. Those of its subagents are in a folder of the same name."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from compass.agent.usage.records import Reader, Request, Tokens, moment


class OhMyPiReader(Reader):
    def subagent_files(self, transcript: Path, session_id: str) -> list[Path]:
        return sorted(transcript.with_suffix("").glob("**/*.jsonl"))

    def usage_in(self, entry: dict[str, Any]) -> Request | None:
        if entry.get("type") == "model_usage":  # A call beside the conversation.
            call = entry
        elif entry.get("type") == "message" and entry["message"]["role"] == "assistant":
            call = entry["message"]
        else:
            return None
        usage = call["usage"]
        for_an_hour = usage.get("cttl", {}).get("ephemeral1h", 0)
        tokens = Tokens(
            input=usage["input"],
            output=usage["output"],
            cache_read=usage["cacheRead"],
            cache_write=usage["cacheWrite"] - for_an_hour,
            cache_write_1h=for_an_hour,
            web_searches=usage.get("server", {}).get("webSearch", 0),
        )
        # An id is unique only within its file.
        return Request(f"{entry['id']} {entry['timestamp']}", moment(entry["timestamp"]), call["model"], tokens)


READER = OhMyPiReader()
