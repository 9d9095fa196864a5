"""What every registered harness must do. Events are named from the harness's own tables, so a new one needs no row."""

import json
import re
import subprocess
import sys

import pytest

from compass.agent import MARK, harnesses
from compass.agent.connect.entries import Location
from compass.agent.disclosure import disclose
from compass.agent.harnesses.base import Kind, SubagentKind
from compass.agent.harnesses.plugin import PluginHarness
from compass.harness.wording import REFUSAL, REPROMPT
from tests.agent.plugin_host import DAMAGED
from tests.agent.relay import NONSENSE
from tests.factories import write_board
from tests.harness.payloads import payload, subagent_payload


def only_where(condition):
    names = [name for name in harnesses.NAMES if condition(harnesses.get(name))]
    return pytest.mark.parametrize("harness", names, indirect=True)


@pytest.fixture(params=harnesses.NAMES)
def harness(request):
    return harnesses.get(request.param)


@pytest.fixture
def send(conversation, harness):
    """Sends the harness's event of some kind, and gives the reply as JSON text, or "" for an empty one."""

    def send(kind, **fields):
        event = payload(harness, kind) | fields
        reply = conversation(harness.name).send(event.pop("hook_event_name"), **event)
        return json.dumps(reply) if reply else ""

    return send


@pytest.fixture
def hook(machine, relay, agent, harness):
    """Runs the installed hook for the harness's event of some kind."""
    machine.connect(harness.name, relay.url, agent.token)
    machine.command = [str(machine.installed)]

    def hook(kind, **fields):
        event = payload(harness, kind) | fields
        return machine.hook(harness.name, event.pop("hook_event_name"), **event)

    return hook


def test_it_is_registered_under_its_own_name_and_offered_on_the_connect_page(harness, visitor, user):
    assert harnesses.get(harness.name) is harness
    assert harness.title in visitor(user).get("/connect").text


def test_its_settings_subscribe_to_every_event_that_it_reads(harness):
    installed = "".join(edit.apply(None, {}) for edit in harness.settings(Location({})))

    names = {key.partition(":")[0] for key in (*harness.events, *harness.subagent_events)}

    assert [name for name in sorted(names) if f'"{name}"' not in installed] == []


def test_connect_installs_the_skill_and_disconnect_leaves_nothing(harness, machine, server, enrolment_key):
    report = machine.connect(harness.name, server.url, enrolment_key)

    assert (harness.title in report, harness.next_step in report) == (True, True)
    assert any(path.endswith("compass/SKILL.md") for path in machine.settings())
    assert enrolment_key not in repr(machine.settings())
    assert "Nothing needed changing." in machine.connect(harness.name, server.url, enrolment_key)
    machine.run("disconnect", harness.name)
    assert machine.settings() == {}


def test_a_conversation_is_given_its_board_once(send, agent):
    write_board(agent, tasks=[{"key": "store", "title": "Board store"}])

    assert (send(Kind.START) + send(Kind.PROMPT)).count("Board store") == 1


def test_presence_follows_a_turn(send, api, user):
    for kind, presence in [(Kind.START, "idle"), (Kind.PROMPT, "working"), (Kind.STOP, "idle")]:
        send(kind)
        assert api(user).get("boards/mira")["presence"] == presence, kind


def test_a_working_turn_with_no_update_is_re_prompted_once(harness, send):
    send(Kind.PROMPT)
    send(Kind.TOOL_RESULT)

    assert REPROMPT in send(Kind.STOP)
    if harness.echoes_reprompt:
        send(Kind.PROMPT, prompt=f"{MARK} {REPROMPT}")
    send(Kind.TOOL_RESULT)
    assert send(Kind.STOP) == ""


def test_a_notice_is_told_once(send, tell):
    send(Kind.PROMPT)
    tell("Use row locks.")

    assert ["Use row locks." in send(Kind.TOOL_RESULT) for _ in range(2)] == [True, False]


@only_where(lambda harness: harness.subagent_events)
def test_a_subagent_is_shown_from_its_start_to_its_end(harness, conversation, subagents_shown):
    kinds = set(harness.subagent_events.values())
    end = SubagentKind.COMPLETED if SubagentKind.COMPLETED in kinds else SubagentKind.ENDED

    for kind, status in [(SubagentKind.STARTED, "running"), (end, "completed")]:
        event = subagent_payload(harness, kind)
        conversation(harness.name).send(event.pop("hook_event_name"), **event)
        assert [shown for *_, shown in subagents_shown()] == [status]


@only_where(lambda harness: harness.marks_subagents)
def test_a_subagent_is_refused_the_board_and_told_nothing_else(send, tell):
    send(Kind.PROMPT)
    tell("Use row locks.")

    assert REFUSAL in send(Kind.TOOL_CALL, agent_id="a1", tool_name="compass_update_board")
    assert send(Kind.TOOL_RESULT, agent_id="a1") == ""


def test_no_prompt_tool_input_tool_output_or_path_is_disclosed(harness):
    private = {
        "prompt": f"{MARK} SECRET",
        "tool_input": {"command": "SECRET", "prompt": "SECRET", "message": "SECRET"},
        "tool_response": {"content": "SECRET", "returnDisplay": {"result": "SECRET"}},
        "last_assistant_message": "SECRET",
        "cwd": "/SECRET",
        "transcript_path": "/SECRET",
        "background_tasks": [{"id": "b1", "status": "running", "description": "SECRET"}],
        "a_future_field": "SECRET",
    }

    for key in (*harness.events, *harness.subagent_events):
        name, _, tool = key.partition(":")
        report = disclose(harness.name, {"hook_event_name": name, "tool_name": tool, **private})
        assert (report["hook_event_name"], "SECRET" in repr(report)) == (name, False)


@pytest.mark.parametrize("fault", ["down", "hung", "nonsense"])
def test_a_failing_server_neither_blocks_it_nor_shows_it_an_error(hook, relay, fault):
    relay.faults["hooks"] = relay.hang if fault == "hung" else NONSENSE
    if fault == "down":
        relay.stop()

    assert hook(Kind.STOP) == {}


def test_its_hook_imports_none_of_the_slow_modules(harness, machine, hook):
    hook(Kind.START)  # The first hook in a worktree runs git.
    done = subprocess.run(
        [sys.executable, "-IS", "-X", "importtime", machine.installed, "hook", harness.name],
        input=json.dumps({"session_id": "s1", **payload(harness, Kind.TOOL_RESULT)}),
        cwd=machine.project,
        env=machine.env,
        capture_output=True,
        text=True,
    )

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "http.client" in imported
    assert not imported & {"typing", "dataclasses", "argparse", "subprocess"}


# A plugin is given the same damage in its own tests.
@only_where(lambda harness: not isinstance(harness, PluginHarness))
@pytest.mark.usefixtures("hook")
def test_its_installed_hooks_succeed_and_a_damaged_command_neither_blocks_a_tool_nor_wakes_it(harness, machine):
    def statuses(verb):
        commands = set(re.findall(rf'"command": "(.* {verb} {harness.name}.*)"', installed))
        run = {"shell": True, "input": b"{}", "cwd": machine.project, "env": machine.env, "capture_output": True}
        return {subprocess.run(command, **run).returncode for command in commands}

    installed = "".join(edit.apply(None, {}) for edit in harness.settings(Location({})))

    assert statuses("hook") | statuses("wait") == {0}
    for damage in DAMAGED:
        damage(machine.installed)
        assert statuses("hook") | statuses("wait") == {0}
