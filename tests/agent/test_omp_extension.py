"""The installed extension under Node, between a stand-in for oh-my-pi and a real server."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from compass.harness.wording import REPROMPT

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed.")

OUTPUT = [{"type": "text", "text": "3 files"}]


class OhMyPi:
    def __init__(self, process):
        self.process = process
        self.session = "s1"
        self.messages = []

    def emit(self, name, by="Main", **event):
        print(json.dumps({"name": name, "event": event, "agent": by, "session": self.session}), file=self.process.stdin)
        self.process.stdin.flush()
        while "result" not in (line := self.read()):
            self.messages.append(line)
        return line["result"]

    def read(self):
        return json.loads(self.process.stdout.readline())


@pytest.fixture
def omp(machine, server, agent):
    machine.connect("omp", server.url, agent.token)
    command = ["node", Path(__file__).with_name("omp_stand_in.mjs"), machine.home / ".omp/agent/extensions/compass.js"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=machine.project, env=machine.env, **pipes) as process:
        omp = OhMyPi(process)
        omp.emit("session_start")
        yield omp
        omp.emit("session_shutdown")


def test_a_turn_is_greeted_nudged_and_re_prompted_once(omp):
    assert omp.emit("before_agent_start", prompt="Go.") is None
    kept, nudge = omp.emit("tool_result", toolName="bash", content=OUTPUT)["content"]
    first_stop = omp.emit("session_stop")
    omp.emit("before_agent_start", prompt=first_stop["additionalContext"])

    assert omp.emit("tool_result", toolName="bash", content=OUTPUT) is None
    assert omp.emit("session_stop") is None
    assert first_stop == {"continue": True, "additionalContext": f"[Compass] {REPROMPT}"}
    assert ([kept], "Your board is empty" in nudge["text"]) == (OUTPUT, True)
    [greeting] = omp.messages
    assert ("You are @mira." in greeting["sent"], greeting["options"]) == (True, {"deliverAs": "nextTurn"})


def test_subagents_and_theirs_are_shown_but_neither_nudged_nor_allowed_to_write(omp, api, agent, subagents_shown):
    omp.emit("before_agent_start", prompt="Go.")
    omp.emit("task:subagent:lifecycle", id="0-Locks", agent="explore", description="Review locks", status="started")
    omp.emit("session_start", by="0-Locks")
    omp.emit("task:subagent:lifecycle", by="0-Locks", id="0-Locks.0", agent="task", status="started")

    assert omp.emit("tool_result", by="0-Locks", toolName="bash", content=OUTPUT) is None
    assert omp.emit("tool_call", by="0-Locks", toolName="mcp__compass_update_board")["block"] is True
    assert omp.emit("tool_call", toolName="mcp__compass_update_board") is None

    omp.emit("session_shutdown", by="0-Locks")
    omp.emit("task:subagent:lifecycle", id="0-Locks", agent="explore", status="completed")
    assert subagents_shown() == [("subagents", "Review locks", "completed"), ("subagents", "task", "running")]
    assert [row["state"] for row in api(agent).get("conversations")["results"]] == ["working"]


def test_a_new_session_ends_the_old_one(omp, api, agent):
    omp.session = "s2"

    omp.emit("session_switch", reason="new")

    conversations = api(agent).get("conversations")["results"]
    assert {row["session_id"]: row["state"] for row in conversations} == {"s1": "ended", "s2": "idle"}


def test_the_agent_carries_on_when_the_command_is_gone(omp, machine):
    machine.installed.unlink()

    assert omp.emit("tool_result", toolName="bash", content=OUTPUT) is None
    assert omp.emit("session_stop") is None


def test_a_notice_wakes_an_idle_session(omp, tell):
    omp.emit("before_agent_start", prompt="Go.")
    omp.emit("agent_end")

    tell("Use row locks.")

    woken = omp.read()
    assert "Use row locks." in woken["sent"]
    assert woken["options"] == {"deliverAs": "followUp", "triggerTurn": True}
