"""The base of harnesses that have no command hooks. A JavaScript plugin of ours runs the hook for them."""

from __future__ import annotations

from compass.agent.harnesses.base import Harness, SubagentKind, whole_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from compass.agent.harnesses.base import Action, Steps


class PluginHarness(Harness):
    """Its plugin is `NAME.js`. That reports a subagent as `subagent` and a to-do list as `todos`."""

    subagent_events = {"subagent_lifecycle:started": SubagentKind.STARTED, "subagent_lifecycle": SubagentKind.ENDED}
    can_wake = True

    def plugin(self) -> str:
        """The text to install. It is one file, because a harness loads every file in its folder as a plugin."""
        from compass.agent import pyz

        return "\n".join(pyz.bundled(f"harnesses/{name}.js") for name in ("plugin", self.name))

    def subagent_fields(self, tool_name: str) -> Mapping[str, str]:
        return {
            "child_id": "subagent.id",
            "child_type": "subagent.agent",
            "child_description": "subagent.description",
            "child_status": "subagent.status",
        }

    def steps_after(self, event: dict[str, Any], before: Steps) -> Steps | None:
        return whole_list(event, event["todos"], "content")

    def reply(self, event_name: str, action: Action, text: str) -> dict[str, Any]:
        return {action: text}
