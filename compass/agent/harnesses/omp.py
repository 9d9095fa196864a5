"""oh-my-pi. It has no command hooks, so the extension in `omp.js` runs them."""

from __future__ import annotations

from pathlib import Path

from compass.agent.harnesses.base import Kind
from compass.agent.harnesses.plugin import PluginHarness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from compass.agent.connect.edits import Edit
    from compass.agent.connect.entries import Location


class OhMyPi(PluginHarness):
    name = "omp"
    title = "oh-my-pi"
    next_step = "Start a new oh-my-pi session."

    events = {
        "session_start": Kind.START,
        "session_switch": Kind.START,
        "session_branch": Kind.START,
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
    resume = "omp --resume {}"
    echoes_reprompt = True
    step_tools = ("todo",)

    def settings(self, location: Location) -> list[Edit]:
        from compass.agent.connect import edits, entries

        folder = location.folder("PI_CODING_AGENT_DIR", Path.home() / ".omp/agent")
        return [
            edits.JsonEntries(folder / "mcp.json", "the MCP server", [entries.server(type="stdio")]),
            edits.OwnFile(folder / "extensions/compass.js", "the extension", self.plugin()),
            entries.skill(folder),
        ]


HARNESS = OhMyPi()
