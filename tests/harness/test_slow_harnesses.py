"""oh-my-pi, OpenCode and Copilot CLI. `test_real_harnesses.py` has what they share with the others."""

import re

import pytest

from compass.harness.wording import REFUSAL, REPROMPT
from tests.agent.plugin_host import DAMAGED
from tests.agent.relay import NONSENSE
from tests.harness.scripted_model import Call, ScriptedModel
from tests.harness.slow_clis import SLOW_CLIS, Copilot, OhMyPi, own
from tests.support.clients import eventually

pytestmark = pytest.mark.slow_harness

WRITE = Call("compass_update_board", {"tasks": [{"key": "store", "title": "Board store"}], "focus": "store"})


@pytest.fixture(params=SLOW_CLIS)
def unconnected(request, machine):
    with ScriptedModel() as model:
        yield request.param(machine, model)


@pytest.fixture
def cli(unconnected, machine, server, api, user):
    machine.connect(unconnected.name, server.url, api(user).post("enrolment-keys")["token"])
    return unconnected


@pytest.fixture
def board(api, user):
    return lambda: api(user).get("boards/api")


def test_a_subagent_is_shown_and_denied_the_board(cli, board, api, user):
    cli.model.child_steps = [Call("compass_update_board", {"remove": ["store"]}), cli.child_done]

    cli.converse(WRITE, cli.delegate, "Done.")

    [task] = board()["tasks"]
    assert [(each["description"], each["status"]) for each in task["subagents"]] == [("Count", "completed")]
    assert REFUSAL in cli.model.child_prompts[-1]
    assert "You are @api." not in cli.model.child_prompts[-1]


@pytest.mark.parametrize("unconnected", [Copilot], indirect=True)
def test_copilot_shows_a_grandchild_in_the_same_conversation(cli, board, api, user):
    cli.model.child_steps = [cli.delegate, cli.work]

    cli.converse(WRITE, cli.delegate, "Done.")

    assert [each["status"] for each in board()["tasks"][0]["subagents"]] == ["completed", "completed"]
    assert board()["presence"] == "offline"


@pytest.mark.parametrize("unconnected", [Copilot], indirect=True)
def test_copilots_hooks_and_tools_follow_it_into_another_worktree(cli, machine, api, user):
    def write_after(command, shown, key):
        terminal.submit(command)
        eventually(lambda: shown(terminal.screen) and cli.ready in terminal.screen, 60)
        cli.model.play(Call("compass_update_board", {"tasks": [{"key": key, "title": key}]}), f"Wrote {key}.")
        terminal.submit(f"Write {key}.")
        eventually(lambda: f"Wrote {key}." in terminal.screen and cli.ready in terminal.screen, 60)
        assert len(cli.model.prompts) == 2  # Not re-prompted, so the hook saw the write.

    with cli.terminal() as terminal:
        terminal.wait_for(cli.ready)
        write_after(f"/cd {machine.worktree('locks')}", lambda screen: "⎇ locks" in screen, "moved")
        write_after("/clear", lambda screen: "Wrote moved." not in screen, "cleared")
        write_after(f"/cd {machine.project}", lambda screen: "⎇ main" in screen, "back")

    assert "You are @api." in cli.model.prompts[0]
    keys = [[task["key"] for task in api(user).get(f"boards/{handle}")["tasks"]] for handle in ("locks", "api")]
    assert keys == [["moved", "cleared"], ["back"]]


@pytest.mark.parametrize("unconnected", [OhMyPi], indirect=True)
def test_omp_gives_a_notice_to_the_model_and_not_to_its_script(cli, api, user):
    def tell_and_run_a_script():
        api(user).post("channels/api/messages", {"text": "Use row locks."})
        return own("eval", language="js", code="await tool.bash({command: 'touch scripted'}); 0")

    prompts = cli.converse(WRITE, tell_and_run_a_script, "Done.")

    assert (cli.machine.project / "scripted").exists()
    assert prompts[2].count("Use row locks.") == 1


def test_a_day_in_its_terminal(cli, machine, board, api, user):
    """One conversation serves for all of this, because starting the terminal is the slow part."""

    def becomes(presence):
        eventually(lambda: board()["presence"] == presence)

    def prompted(text, *steps):
        cli.model.play(*steps)
        terminal.submit(text)
        terminal.wait_for(cli.asks)
        becomes("waiting")

    with cli.terminal() as terminal:
        terminal.wait_for(cli.ready)
        prompted("Escape this.", cli.shell("touch refused"), "Refused.", "No update.")
        terminal.press("Escape")
        terminal.wait_for(cli.refused)
        becomes("idle")

        slow = cli.shell("touch begun; until [ -e finish ]; do sleep 0.1; done")
        prompted("Allow this.", slow, "Finished.", "Still no update.")
        eventually(lambda: terminal.press("Enter") or (machine.project / "begun").exists())
        becomes("working")
        earlier = cli.model.prompts[0]
        (machine.project / "finish").touch()
        terminal.wait_for("Still no update.")
        becomes("idle")
        for reminder, counts in [("Your board is empty", [0, 1, 1]), (REPROMPT, [0, 0, 1])]:
            assert [prompt.count(reminder) - earlier.count(reminder) for prompt in cli.model.prompts] == counts

        if cli.name != "copilot":
            cli.model.play(WRITE, "Woken.")
            api(user).post("channels/api/messages", {"text": "Use row locks."})
            terminal.wait_for("Woken.")
            assert (cli.model.prompts[0].count("Use row locks."), board()["written_turn"]) == (1, 3)
            becomes("idle")

            terminal.submit("/compact")
            terminal.wait_for(cli.compacted)
            cli.model.play("Going on.")
            terminal.submit("Carry on.")
            terminal.wait_for("Going on.")
            assert "Board store" in cli.model.prompts[-1].rpartition("You are @api.")[2]
            becomes("idle")

            cli.model.play(Call("compass_roster"), lambda: cli.model.closing.wait() and "Too late.")
            terminal.submit("Interrupt this.")
            eventually(lambda: len(cli.model.prompts) == 2)
            terminal.press("Escape")
            if cli.name == "opencode":
                terminal.wait_for("again to interrupt")
                terminal.press("Escape")
            becomes("idle")
            assert len(cli.model.prompts) == 2  # A turn that the person has stopped is not re-prompted.
        assert "error" not in terminal.screen.lower()

        terminal.submit("/exit")
        becomes("offline")


@pytest.mark.parametrize("fault", ["down", "hung", "nonsense", "damaged"])
def test_it_works_on_and_shows_no_error_when_compass_fails(unconnected, machine, relay, agent, fault):
    cli = unconnected
    machine.connect(cli.name, relay.url, agent.token)
    failure = relay.hang if fault == "hung" else NONSENSE
    if fault == "down":
        relay.stop()
    elif fault != "damaged":
        relay.faults |= {"hooks": failure, "mcp": failure}

    def delegate():
        if fault == "damaged":
            DAMAGED[0](machine.installed)
        return cli.delegate  # A tool that has a hook before it.

    cli.model.child_steps = [cli.work, cli.child_done]
    prompts = cli.converse(delegate, "Done.")

    assert (len(prompts), len(cli.model.child_prompts)) == (2, 2)
    assert not re.search("error|fail|warn|denied", cli.output + cli.errors, re.IGNORECASE)
