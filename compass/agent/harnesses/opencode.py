"""OpenCode. It has no command hooks, so the plugin in `opencode.js` runs them."""

from __future__ import annotations

from pathlib import Path

from compass.agent.harnesses.base import Kind
from compass.agent.harnesses.plugin import PluginHarness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from compass.agent.connect.edits import Edit
    from compass.agent.connect.entries import Location


class OpenCode(PluginHarness):
    name = "opencode"
    title = "OpenCode"
    next_step = "Start OpenCode again."

    events = {
        "session.started": Kind.START,
        "session.compacted": Kind.COMPACTED,
        "chat.message": Kind.PROMPT,
        "tool.execute.before": Kind.TOOL_CALL,
        "tool.execute.after": Kind.TOOL_RESULT,
        "permission.asked": Kind.PERMISSION_ASKED,
        "permission.replied": Kind.PERMISSION_SETTLED,
        "session.idle": Kind.STOP,
        "session.interrupted": Kind.INTERRUPTED,
        "session.ended": Kind.END,
    }
    resume = "opencode --session {}"
    step_tools = ("todowrite",)

    def settings(self, location: Location) -> list[Edit]:
        from compass.agent.connect import edits, entries

        folder = location.folder("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"
        # The plugin adds the MCP server too, so none of the three files that may hold the person's settings is edited.
        return [edits.OwnFile(folder / "plugins/compass.js", "the plugin", self.plugin()), entries.skill(folder)]


HARNESS = OpenCode()
