"""The installed extension under Node, between a stand-in for oh-my-pi and a real server."""

import pytest

from compass.harness.wording import REPROMPT
from tests.agent.plugin_host import DAMAGED, PluginHost

OUTPUT = [{"type": "text", "text": "3 files"}]


class OhMyPi(PluginHost):
    session = "s1"
    context = None  # What differs in the handlers' `ctx`.

    def emit(self, name, by="Main", **event):
        return self.send(name=name, event=event, agent=by, session=self.session, context=self.context)


@pytest.fixture
def omp(machine, server, agent):
    machine.connect("omp", server.url, agent.token)
    with OhMyPi(machine, "omp_stand_in.mjs", ".omp/agent/extensions/compass.js") as omp:
        omp.emit("session_start")
        yield omp
        omp.emit("session_shutdown")


def test_a_turn_is_greeted_given_a_notice_and_re_prompted_once(omp, tell):
    assert omp.emit("before_agent_start", prompt="Go.") is None
    tell("Use row locks.")
    kept, notice = omp.emit("tool_result", toolName="bash", content=OUTPUT)["content"]
    first_stop = omp.emit("session_stop")
    omp.emit("before_agent_start", prompt=first_stop["additionalContext"])

    assert omp.emit("tool_result", toolName="bash", content=OUTPUT) is None
    assert omp.emit("session_stop") is None
    assert first_stop == {"continue": True, "additionalContext": f"[Compass] {REPROMPT}"}
    assert ([kept], "Use row locks." in notice["text"]) == (OUTPUT, True)
    [greeting] = omp.messages
    assert ("You are @mira." in greeting["sent"], greeting["options"]) == (True, {"deliverAs": "nextTurn"})


@pytest.mark.parametrize("context", [None, {"agent": None}], ids=["since 18.3.2", "before"])
def test_subagents_and_theirs_are_shown_but_neither_nudged_nor_allowed_to_write(
    omp, api, agent, subagents_shown, context
):
    omp.context = context
    omp.emit("before_agent_start", prompt="Go.")
    omp.emit("task:subagent:lifecycle", id="0-Locks", agent="explore", description="Review locks", status="started")
    omp.emit("session_start", by="0-Locks")
    omp.emit("task:subagent:lifecycle", by="0-Locks", id="0-Locks.0", agent="task", status="started")

    assert omp.emit("tool_result", by="0-Locks", toolName="bash", content=OUTPUT) is None
    assert omp.emit("tool_call", by="0-Locks", toolName="mcp__compass_update_board")["block"] is True
    assert omp.emit("tool_call", toolName="mcp__compass_update_board") is None

    omp.emit("session_shutdown", by="0-Locks")
    omp.emit("task:subagent:lifecycle", id="0-Locks", agent="explore", status="completed")
    assert subagents_shown() == [("subagents", "Review locks", "completed"), ("subagents", "0-Locks.0", "running")]
    assert [row["state"] for row in api(agent).get("conversations")["results"]] == ["working"]


def test_a_new_session_ends_the_old_one(omp, api, agent):
    omp.session = "s2"

    omp.emit("session_switch", reason="new")

    conversations = api(agent).get("conversations")["results"]
    assert {row["session_id"]: row["state"] for row in conversations} == {"s1": "ended", "s2": "idle"}


def test_a_damaged_command_blocks_nothing(omp, machine):
    for damage in DAMAGED:
        damage(machine.installed)

        assert omp.emit("tool_call", by="0-Locks", toolName="mcp__compass_update_board") is None
        assert omp.emit("tool_result", toolName="bash", content=OUTPUT) is None
        assert omp.emit("session_stop") is None


def test_a_changed_extension_api_blocks_nothing(omp):
    assert omp.emit("tool_call", by="0-Locks", tool="bash") is None
    omp.context = {"sessionManager": None}
    assert omp.emit("tool_call", toolName="bash") is None


def test_a_notice_wakes_an_idle_session(omp, tell, api, user):
    omp.emit("before_agent_start", prompt="Go.")
    omp.emit("agent_end")

    tell("Use row locks.")

    woken = omp.read()
    assert "Use row locks." in woken["sent"]
    assert woken["options"] == {"deliverAs": "followUp", "triggerTurn": True}
    assert api(user).get("boards/mira")["presence"] == "working"
