"""Google's Gemini CLI."""

from __future__ import annotations

from pathlib import Path

from compass.agent.harnesses.base import Ending, Harness, Kind, SubagentKind, whole_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from compass.agent.connect.edits import Edit
    from compass.agent.connect.entries import Location
    from compass.agent.harnesses.base import Steps

_SUBAGENT_FIELDS = {
    "invoke_agent": {"child_type": "tool_input.agent_name", "child_status": "tool_response.returnDisplay.state"}
}


class GeminiCli(Harness):
    name = "gemini"
    title = "Gemini CLI"
    next_step = "Start Gemini CLI and trust the folder. Elsewhere it runs no MCP server."

    events = {
        "SessionStart": Kind.START,
        "BeforeAgent": Kind.PROMPT,
        "BeforeTool": Kind.TOOL_CALL,
        "AfterTool": Kind.TOOL_RESULT,
        "Notification:ToolPermission": Kind.PERMISSION_ASKED,
        "AfterAgent": Kind.STOP,
        "SessionEnd": Kind.END,
    }
    subagent_events = {
        "BeforeTool:invoke_agent": SubagentKind.STARTED,
        "AfterTool:invoke_agent": SubagentKind.ENDED,
        # Its subagents never outlast a turn.
        "BeforeAgent": SubagentKind.ALL_ENDED,
        "AfterAgent": SubagentKind.ALL_ENDED,
    }
    endings = {"SessionEnd": Ending.BY_HAND, "SessionEnd:other": Ending.UNATTENDED}
    resume = "gemini --resume {}"
    echoes_reprompt = True
    marks_subagents = False
    rejects_empty_server = True
    step_tools = ("write_todos",)

    def settings(self, location: Location) -> list[Edit]:
        from compass.agent import proxy
        from compass.agent.connect import edits, entries

        folder = location.folder("GEMINI_CLI_HOME", Path.home()) / ".gemini"
        milliseconds = entries.HOOK_TIMEOUT_SECONDS * 1000
        hook = {"name": entries.SERVER_NAME, **entries.hook(self.name, timeout=milliseconds)}
        events = ["SessionStart", "BeforeAgent", "Notification", "AfterTool", "AfterAgent", "SessionEnd"]
        secrets = ["COMPASS_TOKEN", *proxy.ADDRESS_VARIABLES]  # A proxy's address may hold a password.
        settings = [
            # Gemini withholds variables that look secret from a server, unless they are named.
            entries.server(env={"COMPASS_HARNESS": self.name, **{name: f"${name}" for name in secrets}}, trust=True),
            *(entries.on(event, hook) for event in events),
            entries.on("BeforeTool", hook, matcher="invoke_agent"),
        ]
        return [
            edits.JsonEntries(folder / "settings.json", "the hooks and the MCP server (pre-approved)", settings),
            entries.skill(folder),
        ]

    def steps_after(self, event: dict[str, Any], before: Steps) -> Steps | None:
        failed = "error" in event["tool_response"]
        return None if failed else whole_list(event, event["tool_input"]["todos"], "description")

    def subagent_fields(self, tool_name: str) -> Mapping[str, str]:
        return _SUBAGENT_FIELDS.get(tool_name, {})


HARNESS = GeminiCli()
