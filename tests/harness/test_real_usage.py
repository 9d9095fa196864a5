"""The tokens that Compass counts for each real coding agent, against those that its model was asked for."""

import json
import subprocess
import time
from contextlib import suppress

import pytest

from tests.harness.real_clis import Claude, Codex, Gemini
from tests.harness.scripted_model import CHILD_TASK, Bill, Call, ScriptedModel
from tests.harness.slow_clis import Copilot, OhMyPi, OpenCode, own
from tests.support.clients import eventually
from tests.usage.reports import costs

WRITE = Call("compass_update_board", {"tasks": [{"key": "store", "title": "Board store"}], "focus": "store"})


@pytest.fixture
def cli(request, machine, server, api, user):
    with ScriptedModel() as model:
        cli = request.param(machine, model)
        model.bill = Bill(input=1000, output=200, cache_read=9000, cache_write=4000, cache_write_1h=500, reasoning=50)
        machine.connect(cli.name, server.url, api(user).post("enrolment-keys")["token"], "--share", "usage")
        yield cli


def settles_at(expected, look):
    with suppress(AssertionError):
        eventually(lambda: look() == expected)
    assert look() == expected


def claude_says(cli, prompt, *flags):
    command = [cli.program, *flags, "--output-format", "json", *cli.arguments, prompt]
    done = subprocess.run(command, cwd=cli.machine.project, env=cli.variables, input="", capture_output=True, text=True)
    return json.loads(done.stdout)["total_cost_usd"]


@pytest.mark.parametrize("cli", [Claude], indirect=True)
def test_claude_codes_own_total_after_a_subagent_a_resume_a_compaction_and_a_fork(cli, api, user):
    cli.model.play(WRITE, own("Agent", description="Count", prompt=CHILD_TASK, run_in_background=False), "Done.")

    for prompt, *flags in (["Work."], ["/compact", "--continue"], ["Go on.", "--continue", "--fork-session"]):
        total = claude_says(cli, prompt, *flags)
        settles_at({"store": pytest.approx(total)}, lambda: costs(api(user), "task"))

    assert total == pytest.approx(len(cli.model.billed) * 0.0267)


@pytest.mark.slow_harness
@pytest.mark.parametrize("cli", [Claude], indirect=True)
@pytest.mark.parametrize("model", ["claude-haiku-5-5", "claude-opus-4-6[1m]", "claude-sonnet-5"])
def test_claude_codes_own_total_with_short_and_long_prompts_and_a_fork_that_copies_them(cli, model, api, user):
    def with_a_long_prompt():
        cli.model.bill = Bill(input=1000, output=200, cache_read=120_000, cache_write_1h=500)
        return "Done."

    cli.model.play(WRITE, with_a_long_prompt)

    for flags in ([], ["--continue"], ["--continue", "--fork-session"]):
        total = claude_says(cli, "Work.", "--model", model, *flags)
        settles_at({"api": pytest.approx(total)}, lambda: costs(api(user)))


def delegate(cli):
    """The steps of a turn with a subagent."""
    if cli.name == "codex":
        spawn = Call("spawn_agent", {"message": CHILD_TASK, "fork_context": True}, "multi_agent_v1")
        return [spawn, lambda: eventually(lambda: cli.model.child_prompts) and (time.sleep(1) or "Done.")]
    if cli.name == "gemini":
        cli.model.child_steps = [own("complete_task", result={"response": "None."})]
        return [own("invoke_agent", agent_name="generalist", prompt=CHILD_TASK), "Done."]
    cli.model.child_steps = [cli.child_done]
    return [cli.delegate, "Done."]


@pytest.mark.slow_harness
@pytest.mark.parametrize(
    ("cli", "again", "untold"),
    [
        (Codex, lambda first: (*first, "-c", "model_auto_compact_token_limit=1000", "resume", "--last"), 0),
        (Gemini, lambda first: ("--resume", "latest", *first), 0),
        (Copilot, lambda first: ("--continue", *first), 0),
        (OhMyPi, lambda first: (*first[:-1], "--continue", "-p"), 0),
        (OpenCode, lambda first: (*first, "--continue", "--fork"), 1),  # It records nothing of the call for a title.
    ],
    indirect=["cli"],
)
def test_every_call_counts_once_with_a_subagent_and_in_a_second_run(cli, again, untold, api, user, machine):
    def counted():
        rows = api(user).get("usage", group_by="task")["results"]
        return [(row["key"], row["input_tokens"], row["output_tokens"], row["cache_read_tokens"]) for row in rows]

    cli.converse(WRITE, *delegate(cli), flags=["--yolo"] * (cli.name == "gemini"))
    cli.arguments = again(cli.arguments)
    cli.converse("Again.")

    calls = len(cli.model.billed) - untold
    assert cli.model.child_prompts
    settles_at([("store", 1000 * calls, 200 * calls, 9000 * calls)], counted)
    assert "Usage   " not in machine.run("status").stdout
