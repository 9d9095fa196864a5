"""The real coding agents against a real server, set up by nothing but `compass-agent connect`."""

import pytest

from boards.models import WorkedBranch
from compass.harness.wording import REFUSAL, REPROMPT
from tests.harness.real_clis import CLIS, Claude, Codex, Gemini
from tests.harness.scripted_model import CHILD_TASK, Call, ScriptedModel
from tests.harness.slow_clis import SLOW_CLIS, OpenCode
from tests.support.clients import eventually

WRITE = Call("compass_update_board", {"tasks": [{"key": "store", "title": "Board store"}], "focus": "store"})


def every_cli(*, but=None, in_ci=CLIS):
    """Those that are not `in_ci` run in `make test-harnesses`."""
    clis = [cli for cli in [*CLIS, *SLOW_CLIS] if cli is not but]
    return [cli if cli in in_ci else pytest.param(cli, marks=pytest.mark.slow_harness) for cli in clis]


@pytest.fixture(params=every_cli())
def cli(request, machine, server, api, user):
    with ScriptedModel() as model:
        cli = request.param(machine, model)
        machine.connect(cli.name, server.url, api(user).post("enrolment-keys")["token"])
        yield cli


def re_prompts(prompts):
    return prompts[-1].count(REPROMPT)


def test_it_is_given_the_tools_and_the_skill_and_a_turn_that_writes_is_not_re_prompted(cli, api, user):
    prompts = cli.converse(cli.work, WRITE, "Done.")

    skill = "compass/SKILL.md" if cli.name in ("codex", "gemini") else "How to keep your Compass board"
    for expected in ("compass_roster", skill, "You are @api."):
        assert expected in prompts[0]
    # Copilot passes on the instructions only of servers that GitHub has listed.
    assert ("Compass is the status board" in prompts[0]) == (cli.name != "copilot")
    assert "Your board is empty" not in prompts[1]
    assert (len(prompts), re_prompts(prompts)) == (3, 0)
    board = api(user).get("boards/api")
    assert (board["focus"], board["written_turn"], board["presence"]) == ("store", 1, "offline")


@pytest.mark.parametrize("cli", every_cli(in_ci=[Claude]), indirect=True)
def test_its_hooks_and_its_tools_go_through_a_proxy_that_wants_a_password(cli, machine, relay, agent, api):
    machine.env |= {"HTTP_PROXY": relay.url.replace("://", "://ada:secret@"), "NO_PROXY": "127.0.0.1,localhost"}
    machine.connect(cli.name, "http://compass.invalid", agent.token)

    cli.converse(WRITE, "Done.")

    board = api(agent).get("boards/me")
    assert (board["focus"], board["written_turn"]) == ("store", 1)


# OpenCode is re-prompted only in its terminal.
@pytest.mark.parametrize("cli", every_cli(but=OpenCode), indirect=True)
def test_a_working_turn_is_re_prompted_once_even_if_the_model_then_works_on_without_writing(cli):
    prompts = cli.converse(cli.work, "Done.", cli.work, "Still no update.")

    assert (len(prompts), re_prompts(prompts)) == (4, 1)


def test_the_answer_to_its_ask_arrives_by_itself_and_once(cli, api, user):
    def answer_and_work_on():
        [ask] = api(user).get("asks", state="open")["results"]
        api(user).post(f"asks/{ask['id']}/answer", {"answers": [{"question": "0", "text": "Take the row lock."}]})
        return cli.work

    ask = Call("comms_post_ask", {"questions": [{"text": "Which lock?"}]})
    prompts = cli.converse(ask, answer_and_work_on, WRITE, "Done.")

    assert [prompt.count("Take the row lock.") for prompt in prompts] == [0, 0, 1, 1]


def test_new_worktrees_become_agents_and_talk_is_not_re_prompted(cli, machine, api, user):
    folders = [machine.worktree("locks"), machine.worktree("search"), machine.repository("unrelated")]

    conversations = [cli.converse("Hello.", cwd=folder) for folder in folders]

    assert [len(prompts) for prompts in conversations] == [1, 1, 1]
    assert "MCP issues" not in cli.output + cli.errors  # What Gemini CLI says of a server that lists nothing.
    *connected, unrelated = ["compass_roster" in prompts[0] for prompts in conversations]
    # oh-my-pi lists the tools that it remembers, if a server takes over 250 ms to start.
    assert (connected, unrelated and cli.name != "omp") == ([True, True], False)
    assert [row["handle"] for row in api(user).get("roster")["results"]] == ["locks", "search"]
    assert sorted(map(str, WorkedBranch.objects.all())) == ["acme/api locks", "acme/api search"]


@pytest.mark.parametrize("cli", every_cli(in_ci=[Claude]), indirect=True)
def test_its_to_do_list_appears_under_the_focus_task_when_shared(cli, machine, api, user):
    assert machine.run("connect", cli.name, "--share", "steps").returncode == 0

    cli.converse(*cli.plan("Write the schema", "Add the lock"), WRITE, "Done.")

    [task] = api(user).get("boards/api")["tasks"]
    assert task["steps"] == [
        {"title": "Write the schema", "state": "done"},
        {"title": "Add the lock", "state": "active"},
    ]


def subagent_statuses(client):
    return [(task["key"], each["status"]) for task in client.get("boards/api")["tasks"] for each in task["subagents"]]


@pytest.mark.parametrize("cli", [Codex], indirect=True)
def test_codex_shows_a_subagent_and_denies_it_the_board(cli, api, user):
    def finish_after_the_subagent():
        eventually(lambda: subagent_statuses(api(user)) == [("store", "completed")])
        return "Done."

    cli.model.child_steps = [Call("compass_update_board", {"remove": ["store"]})]
    cli.converse(WRITE, Call("spawn_agent", {"message": CHILD_TASK}, "multi_agent_v1"), finish_after_the_subagent)

    assert subagent_statuses(api(user)) == [("store", "completed")]
    assert REFUSAL in cli.model.child_prompts[-1]


@pytest.mark.slow_harness
@pytest.mark.parametrize("cli", [Codex], indirect=True)
def test_codex_in_its_terminal_is_woken_and_shows_as_waiting_until_escape(cli, api, user):
    def becomes(presence):
        eventually(lambda: api(user).get("boards/api")["presence"] == presence)

    cli.model.play("Hello.")
    with cli.terminal("Good morning.") as terminal:
        terminal.wait_for("Hello.")
        becomes("idle")

        escalation = {"cmd": "touch refused", "sandbox_permissions": "require_escalated", "justification": "May I?"}
        cli.model.play(Call("exec_command", escalation, None))
        api(user).post("channels/api/messages", {"text": "Use row locks."})
        terminal.wait_for("Yes, proceed")
        assert cli.model.prompts[0].count("Use row locks.") == 1
        becomes("waiting")

        terminal.press("Escape")
        becomes("idle")


@pytest.mark.parametrize("cli", [Gemini], indirect=True)
def test_gemini_shows_a_subagent_and_keeps_notices_from_it(cli, api, user):
    def delegate_with_a_notice_waiting():
        api(user).post("channels/api/messages", {"text": "Use row locks."})
        return Call("invoke_agent", {"agent_name": "generalist", "prompt": CHILD_TASK}, None)

    cli.model.child_steps = [cli.work, Call("complete_task", {"result": {"response": "None."}}, group=None)]

    prompts = cli.converse(delegate_with_a_notice_waiting, WRITE, "Done.")

    assert subagent_statuses(api(user)) == [("subagents", "completed")]
    assert ["Use row locks." in prompt for prompt in (cli.model.child_prompts[-1], prompts[1])] == [False, True]
