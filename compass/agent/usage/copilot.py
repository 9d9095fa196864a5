"""Copilot CLI's log of a session, which has a record of every call, its subagents' too."""

from __future__ import annotations

from typing import Any

from compass.agent.harnesses.copilot import session_folder
from compass.agent.usage.records import Reader, Request, Tokens, moment


class CopilotReader(Reader):
    def transcript(self, event: dict[str, Any]) -> str:
        return str(session_folder(event) / "events.jsonl")

    def usage_in(self, entry: dict[str, Any]) -> Request | None:
        if entry.get("type") != "session.usage_record":
            return None
        usage = entry["data"]["usage"]
        read, written = usage.get("cacheReadTokens", 0), usage.get("cacheWriteTokens", 0)
        tokens = Tokens(usage["inputTokens"] - read - written, usage["outputTokens"], read, written)
        return Request(entry["id"], moment(entry["timestamp"]), usage["model"], tokens)


READER = CopilotReader()
