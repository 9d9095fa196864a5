"""Prompts of the real coding agents, decided from the inbox."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.real_clis import Claude, Codex
from tests.harness.scripted_model import CHILD_TASK, ScriptedModel
from tests.harness.slow_clis import OpenCode, own
from tests.support.clients import eventually

OPTIONS = [{"label": "Row", "description": "Plain"}, {"label": "Advisory", "description": "Named"}]
QUESTION = {"question": "Which lock?", "header": "Lock", "options": OPTIONS}


def escalated(command, **more):
    """A command that Codex asks about, because it is to run outside the sandbox."""
    return own("exec_command", cmd=command, sandbox_permissions="require_escalated", justification="Needed.", **more)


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
        assert decider.decide_next("allow")["id"] == shown["id"]
        assert decider.decide_next("deny", message="Use make.")["text"] == "touch denied"
        assert decider.decide_next("allow")["text"] == "@@ -0,0 +1 @@\n+Rows.\n"
        decider.decide_next("allow", answers=[{"options": [1], "text": "by name"}])
        assert decider.decide_next("allow")["text"] == "# Lock rows"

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
        decider.decide_next("allow")
        assert decider.next_prompt()["text"] == "touch back"
        assert "Do you want to proceed?" not in terminal.screen

        decider.set_away(False)
        terminal.wait_for("Do you want to proceed?")
        eventually(lambda: (machine.project / "back").exists() or terminal.press("Enter"))
        eventually(lambda: "touch present" in terminal.screen or (machine.project / "present").exists())
        assert (decider.open_ids(), (machine.project / "away").exists()) == ([], True)


@pytest.mark.slow_harness
@pytest.mark.parametrize(
    ("harness", "call"), [(Claude, own("Bash", command="touch allowed")), (Codex, escalated("touch allowed"))]
)
def test_a_run_without_a_terminal_waits_for_the_inbox(connected, server, machine, decider, harness, call):
    cli = connected(harness, server)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(cli.converse, call, "Done.")
        decider.decide_next("allow")
        run.result()

    assert (machine.project / "allowed").exists()


@pytest.mark.slow_harness
def test_codex_waits_in_the_inbox_only_while_its_owner_is_away(connected, server, machine, decider):
    codex, elsewhere = connected(Codex, server), machine.folder("elsewhere")
    patch = "*** Begin Patch\n*** Add File: notes.txt\n+Rows.\n*** End Patch"
    codex.model.play(
        escalated("touch allowed", workdir=str(elsewhere)),
        escalated("touch denied"),
        own("exec_command", cmd=f"apply_patch <<'EOF'\n{patch}\nEOF"),
        escalated("touch back"),
        escalated("touch escaped"),
    )
    decider.set_away(True)
    with codex.terminal("Do the work.") as terminal:
        shown = decider.next_prompt()
        assert {"name": "folder", "value": str(elsewhere)} in shown["details"]
        server.stop()
        server.start()
        assert decider.decide_next("allow")["id"] == shown["id"]
        decider.decide_next("deny", message="Use make.")
        assert decider.decide_next("allow")["text"] == patch

        assert decider.next_prompt()["text"] == "touch back"
        assert "They say: Use make." in codex.model.prompts[2]
        assert "Would you like to run" not in terminal.screen
        decider.set_away(False)
        terminal.wait_for("Would you like to run")
        decider.set_away(True)
        terminal.press("y")

        assert decider.next_prompt()["text"] == "touch escaped"
        terminal.press("Escape")
        eventually(lambda: not decider.items())

    assert {each.name for each in [*machine.project.iterdir(), *elsewhere.iterdir()]} == {
        ".git",
        "allowed",
        "notes.txt",
        "back",
    }


@pytest.mark.slow_harness
def test_opencode_in_its_terminal(connected, server, machine, decider):
    opencode, file = connected(OpenCode, server), machine.project / "notes.txt"
    model = opencode.model
    model.play(
        opencode.shell("touch allowed"),
        opencode.shell("touch denied"),
        own("write", filePath=str(file), content="  Rows.\n"),
        own("edit", filePath=str(file), oldString="Rows", newString="Names"),
        own("question", questions=[QUESTION]),
        own("question", questions=[QUESTION]),
        opencode.shell("touch begun; until [ -e finish ]; do sleep 0.1; done"),
    )
    with opencode.terminal() as terminal:
        terminal.wait_for(opencode.ready)
        terminal.submit("Do the work.")
        terminal.wait_for(opencode.asks)
        shown = decider.next_prompt()
        server.stop()
        server.start()
        assert decider.decide_next("allow")["id"] == shown["id"]
        decider.decide_next("deny", message="Use make.")
        decider.decide_next("allow")
        assert decider.decide_next("allow")["text"] == "@@ -1 +1 @@\n-  Rows.\n+  Names.\n"
        decider.decide_next("allow", answers=[{"options": [1], "text": "by name"}])
        decider.decide_next("deny", message="Choose yourself.")

        shown = decider.next_prompt()
        told = ["They say: Use make.", "Advisory, by name", "They say: Choose yourself."]
        assert [each in model.prompts[-1] for each in told] == [True] * 3
        eventually(lambda: terminal.press("Enter") or (machine.project / "begun").exists())
        eventually(lambda: not decider.items())
        assert decider.look(shown)["state"] == "closed"
        (machine.project / "finish").touch()

    assert {each.name for each in machine.project.iterdir()} == {".git", "allowed", "notes.txt", "begun", "finish"}
