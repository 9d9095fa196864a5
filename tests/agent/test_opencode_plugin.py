"""The installed plugin under Node, between a stand-in for OpenCode and a real server."""

import pytest

from compass.harness.wording import REFUSAL, REPROMPT
from tests.agent.plugin_host import DAMAGED, PluginHost

MODE = {"agent": "plan", "model": {"providerID": "loopback", "modelID": "scripted"}}
BOARD_TOOL = "compass_compass_update_board"


class OpenCode(PluginHost):
    def call(self, hook, *values):
        return self.send(hook=hook, values=values)

    def emit(self, name, session="main", **properties):
        self.call("event", {"event": {"type": name, "properties": {"sessionID": session, **properties}}})

    def prompt(self, text, session="main"):
        """Gives the text that the plugin added."""
        message = {"message": {"id": "msg_1", **MODE}, "parts": [{"id": "prt_1", "text": text}]}
        return "".join(part["text"] for part in self.call("chat.message", {"sessionID": session}, message)["parts"][1:])

    def refusal(self, tool, session):
        return self.call("tool.execute.before", {"tool": tool, "sessionID": session}, None)

    def work(self, session="main"):
        return self.call("tool.execute.after", {"tool": "bash", "sessionID": session}, {"output": "3 files"})["output"]

    def finish(self, session="main", **answer):
        self.emit("message.updated", session, info={"role": "assistant", "finish": "stop", **answer})
        self.emit("session.idle", session)


@pytest.fixture
def opencode(request, machine, server, agent):
    machine.connect("opencode", server.url, agent.token)
    arguments = getattr(request, "param", ())
    with OpenCode(machine, "opencode_stand_in.mjs", ".config/opencode/plugins/compass.js", *arguments) as opencode:
        yield opencode
        opencode.call("dispose")


@pytest.fixture
def presence(api, user):
    return lambda: api(user).get("boards/mira")["presence"]


def test_a_turn_is_re_prompted_once_and_woken_in_the_mode_that_it_was_in(opencode, tell, presence):
    assert "You are @mira." in opencode.prompt("Go.")
    opencode.work()
    opencode.finish()
    opencode.emit("session.idle")
    reprompt = f"[Compass] {REPROMPT}"
    assert (opencode.prompt(reprompt), opencode.work()) == ("", "3 files")
    opencode.finish()
    assert opencode.messages == [{"to": "main", **MODE, "parts": [{"type": "text", "text": reprompt}]}]
    assert presence() == "idle"

    tell("Use row locks.")

    woken = opencode.read()
    assert ("Use row locks." in woken["parts"][0]["text"], woken["agent"]) == (True, "plan")


@pytest.mark.parametrize(
    ("opencode", "answer"),
    [([], {"error": {"name": "MessageAbortedError"}}), ([], {"finish": "tool-calls"}), (["run", "Go."], {})],
    ids=["interrupted", "refused a tool", "about to exit"],
    indirect=["opencode"],
)
def test_a_turn_that_must_not_go_on_is_not_re_prompted(opencode, answer, presence):
    opencode.prompt("Go.")
    opencode.work()

    opencode.finish(**answer)

    assert (opencode.messages, presence()) == ([], "idle")


def test_subagents_and_theirs_are_shown_but_neither_told_anything_nor_allowed_to_write(opencode, tell, subagents_shown):
    opencode.prompt("Go.")
    tell("Use row locks.")

    assert [opencode.prompt("Count.", session) for session in ("main/a", "main/a/b")] == ["", ""]
    assert opencode.work("main/a/b") == "3 files"
    assert REFUSAL in opencode.refusal(BOARD_TOOL, "main/a/b")
    assert opencode.refusal(BOARD_TOOL, "main") is None
    opencode.finish("main/a/b", error={"name": "APIError"})
    opencode.finish("main/a")

    assert subagents_shown() == [("subagents", "main/a", "completed"), ("subagents", "main/a/b", "failed")]
    assert "Use row locks." in opencode.work()


def test_it_waits_until_its_last_prompt_is_answered(opencode, presence):
    opencode.prompt("Go.")
    opencode.emit("permission.asked", id="p1")
    opencode.emit("question.asked", "main/a", id="q1")

    opencode.emit("permission.replied", requestID="p1")
    assert presence() == "waiting"
    opencode.emit("question.rejected", "main/a", requestID="q1")
    assert presence() == "working"


def test_the_tools_are_added_and_allowed_but_the_persons_own_settings_win(opencode, machine):
    server = {"compass": {"type": "local", "command": [str(machine.installed), "mcp"]}}
    asking = opencode.call("config", {"permission": {"*": "ask"}})
    assert asking == {"mcp": server, "permission": {"*": "ask", "compass_*": "allow"}}

    for rules in ({"*": "deny"}, {"*": "ask", "compass_forge_*": "deny"}):
        own = {"mcp": {"compass": {"enabled": False}}, "permission": rules}
        assert opencode.call("config", own) == own


def test_neither_a_damaged_command_nor_a_changed_plugin_api_blocks_anything(opencode, machine):
    assert opencode.call("tool.execute.before", {"name": "bash"}, None) is None
    assert opencode.refusal(BOARD_TOOL, session=None) is None
    for damage in DAMAGED:
        damage(machine.installed)

        assert (opencode.refusal(BOARD_TOOL, "main/a"), opencode.work()) == (None, "3 files")
