"""`connect --share`, and what the hooks send with `steps`."""

from unittest import mock

import pytest

from compass.agent import AgentError, commands, harnesses, sharing, steps
from compass.agent.connect import connection
from tests.agent.loopback import Response
from tests.support.threads import at_once


@pytest.fixture
def tool(machine):
    def use(name, given, result=None, **options):
        machine.hook("claude", "PostToolUse", tool_name=name, tool_input=given, tool_response=result or {}, **options)

    return use


@pytest.fixture
def create(tool):
    return lambda number, title, **options: tool(
        "TaskCreate", {"subject": title, "description": "SECRET"}, {"task": {"id": str(number)}}, **options
    )


@pytest.fixture
def update(tool):
    return lambda number, **given: tool("TaskUpdate", given, {"success": True, "taskId": str(number)})


@pytest.fixture
def last_sent(relay):
    def look():
        body = relay.sent("hooks")[-1].body
        return [(step["title"], step["state"]) for step in body["steps"]] if "steps" in body else None

    return look


@pytest.fixture
def shared(machine, relay, enrolment_key):
    machine.connect("claude", relay.url, enrolment_key, "--share", "steps")
    machine.command = [str(machine.installed)]


@pytest.mark.parametrize(("text", "chosen"), [(" Steps, ", ["steps"]), ("ALL", [*sharing.CHOICES]), ("none", [])])
def test_the_list_is_read_as_people_type_it(text, chosen):
    assert sharing.parse(text) == chosen


@pytest.mark.parametrize("text", ["", "step", "steps,none", "all,prompts"])
def test_any_other_list_is_refused_with_the_choices(text):
    with pytest.raises(AgentError, match=r"takes any of steps, approvals, .*or else all or none"):
        sharing.parse(text)


def test_a_repeated_flag_adds_up_unless_it_contradicts_itself(capsys):
    with mock.patch.object(connection, "connect", return_value=0) as connect:
        assert commands.run(["connect", "claude", "--share", "usage", "--share", "Steps"]) == 0
        assert commands.run(["connect", "claude", "--share", "none", "--share", "steps"]) == 1

    assert [call.kwargs["share"] for call in connect.mock_calls] == [["steps", "usage"]]
    assert "'none,steps' is not that" in capsys.readouterr().err


def test_nothing_is_sent_or_kept_by_default_whatever_the_server_says(machine, relay, agent, create):
    relay.faults["me"] = Response({"kind": "agent", "handle": "mira", "tenant": "default", "share": ["steps"]})
    relay.faults["hooks"] = Response({"reply": {}, "notices": [], "idle": False, "share": ["steps"]})
    assert "Shares only event names" in machine.connect("claude", relay.url, agent.token)

    create(1, "SECRET")
    machine.hook("claude", "Stop")

    assert "SECRET" not in repr(relay.sent("hooks"))
    assert list(machine.home.glob(".compass-agent/notes/steps*")) == []


def test_the_choice_is_one_repositorys_and_stays_until_it_is_changed(
    machine, relay, agent, enrolment_key, shared, create, last_sent
):
    web, sends = machine.repository("web"), sharing.CHOICES["steps"]
    machine.connect("claude", relay.url, enrolment_key, cwd=web)
    assert sends in machine.connect("codex", relay.url, enrolment_key)
    assert [sends in machine.run("status", cwd=folder).stdout for folder in (machine.project, web)] == [True, False]

    create(1, "Elsewhere", cwd=web)
    assert last_sent() is None
    create(1, "Here", env={"COMPASS_URL": relay.url, "COMPASS_TOKEN": agent.token})
    assert last_sent() == [("Here", "pending")]

    assert "Changed what is shared" in machine.connect("claude", relay.url, enrolment_key, "--share", "none")
    machine.hook("claude", "Stop")
    assert last_sent() == []


def test_each_change_sends_the_whole_list_and_only_titles_and_states(relay, shared, create, update, last_sent):
    for number in (10, 9, 8):
        create(number, f"Step\n {number}")
    update(8, status="deleted")
    update(9, status="completed")
    update(9, subject="Renamed", description="SECRET")

    assert last_sent() == [("Renamed", "done"), ("Step 10", "pending")]
    assert "SECRET" not in repr(relay.sent("hooks"))


def test_tasks_that_are_created_together_are_all_kept(on_the_machine):
    def create(number):
        given = {"tool_input": {"subject": str(number)}, "tool_response": {"task": {"id": str(number)}}}
        return steps.after_change(harnesses.get("claude"), {"session_id": "s1", "tool_name": "TaskCreate", **given})

    reports = at_once(*[lambda number=number: create(number) for number in range(8)])

    latest = max(reports, key=lambda report: report["steps_revision"])
    assert [step["title"] for step in latest["steps"]] == list("01234567")


def test_a_stop_repeats_the_list_and_a_finished_one_is_then_forgotten(machine, shared, create, update, last_sent):
    create(1, "First")
    update(1, status="completed")

    machine.hook("claude", "Stop")
    assert last_sent() == [("First", "done")]
    create(2, "Second")
    assert last_sent() == [("Second", "pending")]


def test_a_long_list_loses_its_finished_top_first(shared, tool, last_sent):
    tasks = [{"id": str(n), "subject": f"{n} " * 99, "status": "completed" if n < 4 else "pending"} for n in range(40)]

    tool("TaskList", {}, {"tasks": tasks})

    assert [title.split()[0] for title, _ in last_sent()] == [str(n) for n in range(4, 34)]
    assert {len(title) for title, _ in last_sent()} == {120}


def test_a_subagents_list_and_a_malformed_one_are_left_out_and_the_event_still_counts(relay, shared, tool):
    tool("TodoWrite", {"todos": [{"content": "Count", "status": "pending"}]}, agent_id="a1")
    tool("TodoWrite", {"todos": "[]"})
    tool("TaskCreate", {"subject": "Refused"}, "No.")

    assert ["steps" in request.body for request in relay.sent("hooks")] == [False] * 3
