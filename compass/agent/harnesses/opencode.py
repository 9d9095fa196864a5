"""OpenCode. It has no command hooks, so the plugin in `opencode.js` runs them."""

from __future__ import annotations

from pathlib import Path

from compass.agent.harnesses.base import Dialog, Kind
from compass.agent.harnesses.plugin import PluginHarness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from compass.agent.connect.edits import Edit
    from compass.agent.connect.entries import Location
    from compass.agent.harnesses.base import Decision
    from compass.agent.prompts import Content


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
        "permission.asked:answered": Kind.PERMISSION_SETTLED,  # From the approval hook.
        "permission.replied": Kind.PERMISSION_SETTLED,
        "session.idle": Kind.STOP,
        "session.interrupted": Kind.INTERRUPTED,
        "session.ended": Kind.END,
    }
    resume = "opencode --session {}"
    step_tools = ("todowrite",)
    prompts_note = "Its prompts wait in the inbox and in its terminal, and the first answer wins."

    def settings(self, location: Location) -> list[Edit]:
        from compass.agent.connect import edits, entries

        folder = location.folder("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"
        # The plugin adds the MCP server too, so none of the three files that may hold the person's settings is edited.
        return [edits.OwnFile(folder / "plugins/compass.js", "the plugin", self.plugin()), entries.skill(folder)]

    def describe_prompt(self, event: dict[str, Any]) -> Content | None:
        from compass.agent import prompts

        tool, given, request = event["tool_name"], event["tool_input"], event["request"]
        if "questions" in request:
            return prompts.questions(request["questions"], "multiple", {})
        # One call may ask twice, as for a folder outside the project and then for its command.
        asked = {"permission": request["permission"]}
        if request["permission"] not in ("bash", "edit"):
            asked["for"] = "\n".join(request["patterns"])

        def rest(*shown: str) -> dict[str, object]:
            return {**asked, **prompts.without(given, *shown)}

        # The request has a diff too, but with the indentation taken out.
        folder = self.folder(event)
        if tool == "bash":
            return prompts.command(given["command"], {"workdir": str(folder), **rest("command")})
        if tool == "write":
            return prompts.write(folder / given["filePath"], given["content"], rest("filePath", "content"))
        if tool == "edit":
            file, old, new = folder / given["filePath"], given["oldString"], given["newString"]
            others = rest("filePath", "oldString", "newString", "replaceAll")
            return prompts.edit(file, old, new, others, everywhere=bool(given.get("replaceAll")))
        if tool == "apply_patch":
            return prompts.patch("", given["patchText"], rest("patchText"))
        return prompts.tool(rest())

    def dialog(self, event: dict[str, Any]) -> Dialog:
        return Dialog.SHOWN  # The plugin ends the hook when the terminal answers.

    def decide_prompt(self, event: dict[str, Any], decision: Decision) -> dict[str, Any]:
        """The body with which the plugin replies to the request."""
        from compass.agent import prompts

        if (asked := event["request"].get("questions")) is None:
            return {"reply": "once"} if decision.allow else {"reply": "reject", "message": decision.message}
        # Rejecting a question would end the turn and carry no message, so a denial is given as its answer.
        denied = [[decision.message] for _ in asked]
        return {"answers": prompts.chosen(asked, decision.answers) if decision.allow else denied}


HARNESS = OpenCode()
