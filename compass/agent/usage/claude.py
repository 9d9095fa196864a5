"""Claude Code's transcript. A subagent has a file of its own, and a compaction's call is only in the sums at exit."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from compass.agent.usage.records import Reader, Request, Summary, Tokens, model_name, moment


class ClaudeReader(Reader):
    def subagent_files(self, transcript: Path, session_id: str) -> list[Path]:
        return sorted(transcript.with_suffix("").glob("subagents/**/agent-*.jsonl"))

    def usage_in(self, entry: dict[str, Any]) -> Request | Summary | None:
        if entry.get("type") == "cost-state":
            return self._summary(entry)
        if entry.get("type") != "assistant":
            return None
        message = entry["message"]
        usage = message["usage"]
        for_an_hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
        tokens = Tokens(
            input=usage["input_tokens"],
            output=usage["output_tokens"],
            cache_read=usage.get("cache_read_input_tokens") or 0,
            # A fork's copy of a message may have its total zeroed, and its parts left as they were.
            cache_write=max(0, (written := usage.get("cache_creation_input_tokens") or 0) - for_an_hour),
            cache_write_1h=min(written, for_an_hour),
            web_searches=(usage.get("server_tool_use") or {}).get("web_search_requests") or 0,
        )
        return Request(message["id"], moment(entry.get("timestamp")), message["model"], tokens, usage.get("speed"))

    def family(self, model: str) -> str:
        # Its sums go by the name that was asked for, and its messages by the dated one that answered.
        return re.sub(r"^.*\.(?=claude-)|([-@]\d{8})?(-v\d+(:\d+)?)?$", "", model)

    def _summary(self, entry: dict[str, Any]) -> Summary:
        by_model: dict[str, Tokens] = {}
        for name, usage in entry["modelUsage"].items():
            for_an_hour = usage.get("cacheCreationEphemeral1hInputTokens", 0)
            tokens = Tokens(
                input=usage["inputTokens"],
                output=usage["outputTokens"],
                cache_read=usage["cacheReadInputTokens"],
                cache_write=usage["cacheCreationInputTokens"] - for_an_hour,
                cache_write_1h=for_an_hour,
                web_searches=usage.get("webSearchRequests", 0),
            )
            family = self.family(model_name(name))
            by_model[family] = by_model.get(family, Tokens()).plus(tokens.checked())
        return Summary(str(entry["startTime"]), by_model)


READER = ClaudeReader()
