"""The real Codex and Gemini CLIs against a real server, set up by nothing but `compass-agent connect`."""

import pytest

from boards.models import WorkedBranch
from compass.harness.wording import REPROMPT
from tests.harness.real_clis import Codex, Gemini
from tests.harness.scripted_model import CHILD_TASK, Call, ScriptedModel
from tests.support.clients import eventually

WRITE = Call("compass_update_board", {"tasks": [{"key": "store", "title": "Board store"}], "focus": "store"})


@pytest.fixture(params=[Codex, Gemini])
def cli(request, machine, server, api, user):
    with ScriptedModel() as model:
        cli = request.param(machine, model)
        machine.connect(cli.name, server.url, api(user).post("enrolment-keys")["token"])
        yield cli


def re_prompts(prompts):
    return prompts[-1].count(REPROMPT)


def test_it_is_given_the_tools_and_the_skill_and_a_turn_that_writes_is_not_re_prompted(cli, api, user):
    prompts = cli.converse(cli.work, WRITE, "Done.")

    for expected in ("compass_roster", "compass/SKILL.md", "You are @api.", "Compass is the status board"):
        assert expected in prompts[0]
    assert "Your board is empty" in prompts[1]
    assert (len(prompts), re_prompts(prompts)) == (3, 0)
    board = api(user).get("boards/api")
    assert (board["focus"], board["written_turn"], board["presence"]) == ("store", 1, "offline")


def test_a_working_turn_is_re_prompted_once_even_if_the_model_then_works_on_without_writing(cli):
    prompts = cli.converse(cli.work, "Done.", cli.work, "Still no update.")

    assert (len(prompts), re_prompts(prompts)) == (4, 1)


def test_new_worktrees_become_agents_and_talk_is_not_re_prompted(cli, machine, api, user):
    folders = [machine.worktree("locks"), machine.worktree("search"), machine.repository("unrelated")]

    conversations = [cli.converse("Hello.", cwd=folder) for folder in folders]

    assert [len(prompts) for prompts in conversations] == [1, 1, 1]
    assert ["compass_roster" in prompts[0] for prompts in conversations] == [True, True, False]
    assert [row["handle"] for row in api(user).get("roster")["results"]] == ["locks", "search"]
    assert sorted(map(str, WorkedBranch.objects.all())) == ["acme/api locks", "acme/api search"]


@pytest.mark.parametrize("cli", [Codex], indirect=True)
def test_codex_shows_a_subagent(cli, api, user):
    def statuses():
        return [each["status"] for each in api(user).get("boards/api")["tasks"][0]["subagents"]]

    def finish_after_the_subagent():
        eventually(lambda: statuses() == ["completed"])
        return "Done."

    cli.converse(WRITE, Call("spawn_agent", {"message": CHILD_TASK}, "multi_agent_v1"), finish_after_the_subagent)

    assert statuses() == ["completed"]
