"""Prompts of the real coding agents, decided from the inbox."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.real_clis import Claude
from tests.harness.scripted_model import CHILD_TASK, ScriptedModel
from tests.harness.slow_clis import own
from tests.support.clients import eventually

OPTIONS = [{"label": "Row", "description": "Plain"}, {"label": "Advisory", "description": "Named"}]
QUESTION = {"question": "Which lock?", "header": "Lock", "options": OPTIONS}


@pytest.fixture
def connected(machine, agent):
    with ScriptedModel() as model:

        def connect(harness, server):
            cli = harness(machine, model)
            machine.connect(cli.name, server.url, agent.token, "--share", "approvals")
            return cli

        yield connect


def test_claude_code_in_its_terminal(connected, server, machine, decider):
    """One conversation serves for all of this, because starting the terminal is the slow part."""

    def touch(name):
        return own("Bash", command=f"touch {name}")

    def write_plan():
        file = re.search(r"/[\w/.-]+/plans/[\w-]+\.md", model.prompts[-1])[0]
        return own("Write", file_path=file, content="# Lock rows")

    def decided(decision, **more):
        shown = decider.next_prompt()
        decider.decide(shown, decision, **more)
        return shown

    claude = connected(Claude, server)
    model, file = claude.model, machine.project / "notes.txt"
    model.play(
        touch("allowed"),
        touch("denied"),
        own("Write", file_path=str(file), content="Rows.\n"),
        own("AskUserQuestion", questions=[QUESTION]),
        own("EnterPlanMode"),
        write_plan,
        own("ExitPlanMode"),
        own("Bash", command="touch begun; until [ -e finish ]; do sleep 0.1; done"),
        touch("escaped"),
    )
    with claude.terminal() as terminal:
        terminal.wait_for("manual mode on")
        terminal.submit("Do the work.")

        shown = decider.next_prompt()
        terminal.wait_for("Do you want to proceed?")
        server.stop()
        server.start()
        assert decided("allow")["id"] == shown["id"]
        assert decided("deny", message="Use make.")["text"] == "touch denied"
        assert decided("allow")["text"] == "@@ -0,0 +1 @@\n+Rows.\n"
        decided("allow", answers=[{"options": [1], "text": "by name"}])
        assert decided("allow")["text"] == "# Lock rows"

        shown = decider.next_prompt()
        assert "They say: Use make." in model.prompts[2]
        assert r"\"Which lock?\"=\"Advisory, by name\"" in model.prompts[4]
        assert "User has approved your plan" in model.prompts[7]
        # A prompt ignores Enter for a moment after it has appeared.
        eventually(lambda: terminal.press("Enter") or (machine.project / "begun").exists())
        eventually(lambda: not decider.items())  # Although the command still runs, and so no event has come.
        assert decider.look(shown)["state"] == "closed"
        (machine.project / "finish").touch()

        decider.next_prompt()
        terminal.wait_for("Do you want to proceed?")
        terminal.press("Escape")
        eventually(lambda: not decider.items())
        assert not any(word in terminal.screen.lower() for word in ("problem", "hook error"))

    assert {each.name for each in machine.project.iterdir()} == {".git", "allowed", "notes.txt", "begun", "finish"}


@pytest.mark.slow_harness
def test_a_subagent_of_claude_code_waits_in_the_inbox_only_while_its_owner_is_away(connected, server, machine, decider):
    claude = connected(Claude, server)
    claude.model.child_steps = [own("Bash", command=f"touch {name}") for name in ("away", "back", "present")]
    claude.model.play(own("Agent", description="Count", prompt=CHILD_TASK), "Delegated.")
    decider.set_away(True)
    with claude.terminal() as terminal:
        terminal.wait_for("manual mode on")
        terminal.submit("Delegate this.")
        terminal.wait_for("Delegated.")
        decider.decide(decider.next_prompt(), "allow")
        assert decider.next_prompt()["text"] == "touch back"
        assert "Do you want to proceed?" not in terminal.screen

        decider.set_away(False)
        terminal.wait_for("Do you want to proceed?")
        eventually(lambda: (machine.project / "back").exists() or terminal.press("Enter"))
        eventually(lambda: "touch present" in terminal.screen or (machine.project / "present").exists())
        assert (decider.open_ids(), (machine.project / "away").exists()) == ([], True)


@pytest.mark.slow_harness
def test_claude_code_waits_for_the_inbox_without_a_terminal(connected, server, machine, decider):
    claude = connected(Claude, server)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(claude.converse, own("Bash", command="touch allowed"), "Done.")
        decider.decide(decider.next_prompt(), "allow")
        run.result()

    assert (machine.project / "allowed").exists()
