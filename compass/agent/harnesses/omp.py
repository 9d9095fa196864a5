"""oh-my-pi. It has no command hooks, so the extension in `omp.js` runs them."""

from __future__ import annotations

from pathlib import Path

from compass.agent.harnesses.base import Harness, Kind, SubagentKind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from compass.agent.connect.edits import Edit
    from compass.agent.connect.entries import Location
    from compass.agent.harnesses.base import Action


class OhMyPi(Harness):
    name = "omp"
    title = "oh-my-pi"
    next_step = "Start a new oh-my-pi session."

    events = {
        "session_start": Kind.START,
        "session_switch": Kind.START,
        "session_compact": Kind.COMPACTED,
        "before_agent_start": Kind.PROMPT,
        "tool_call": Kind.TOOL_CALL,
        "tool_result": Kind.TOOL_RESULT,
        "tool_approval_requested": Kind.PERMISSION_ASKED,
        "tool_approval_resolved": Kind.PERMISSION_SETTLED,
        "session_stop": Kind.STOP,
        "agent_end": Kind.INTERRUPTED,
        "session_shutdown": Kind.END,
    }
    subagent_events = {"subagent_lifecycle:started": SubagentKind.STARTED, "subagent_lifecycle": SubagentKind.ENDED}
    echoes_reprompt = True

    can_wake = True

    def settings(self, location: Location) -> list[Edit]:
        from compass.agent import pyz
        from compass.agent.connect import edits, entries

        folder = location.folder("PI_CODING_AGENT_DIR", Path.home() / ".omp/agent")
        return [
            edits.JsonEntries(folder / "mcp.json", "the MCP server", [entries.server(type="stdio")]),
            edits.OwnFile(folder / "extensions/compass.js", "the extension", pyz.bundled("harnesses/omp.js")),
            entries.skill(folder),
        ]

    def subagent_fields(self, tool_name: str) -> Mapping[str, str]:
        return {
            "child_id": "subagent.id",
            "child_type": "subagent.agent",
            "child_description": "subagent.description",
            "child_status": "subagent.status",
        }

    def reply(self, event_name: str, action: Action, text: str) -> dict[str, Any]:
        return {action: text}


HARNESS = OhMyPi()
