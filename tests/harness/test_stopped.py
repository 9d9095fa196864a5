import shlex
from datetime import timedelta

import pytest
from django.utils import timezone

from compass.agent import harnesses
from compass.agent.disclosure import disclose
from compass.harness import stopping, tasks
from compass.harness.adapters import ADAPTERS
from compass.harness.freshness import Phase
from compass.harness.schemas import HookReport
from tests.factories import AgentFactory, UserFactory, write_board
from tests.support.tasks import run

TASK = {"tasks": [{"key": "locks", "title": "Row locks"}], "focus": "locks"}


@pytest.fixture
def stopped(api, user):
    return lambda: [item for item in api(user).get("inbox")["results"] if item["kind"] == "stopped"]


@pytest.mark.parametrize(
    ("harness", "before", "name", "fields", "reason"),
    [
        ("claude", "working", "StopFailure", {"error": "rate_limit"}, "Its turn failed on a rate limit"),
        ("claude", "working", "StopFailure", {"error": "model_not_found"}, "Its turn failed (model_not_found)"),
        ("claude", "working", "StopFailure", {"error": "No file /etc/secret"}, "Its turn failed"),
        ("claude", "working", "PostToolUseFailure", {"error": "timeout"}, None),
        ("claude", "working", "SessionEnd", {"reason": "other"}, "Its conversation ended in mid-turn"),
        ("claude", "idle", "SessionEnd", {"reason": "other"}, "Its conversation ended"),
        ("claude", "ended", "SessionEnd", {"reason": "other"}, None),
        ("claude", "working", "SessionEnd", {"reason": "prompt_input_exit"}, None),
        ("claude", "idle", "SessionEnd", {"reason": "clear"}, None),
        ("claude", "working", "SessionEnd", {}, None),
        ("codex", "working", "SessionEnd", {"reason": "other"}, "Its conversation ended in mid-turn"),
        ("codex", "idle", "SessionEnd", {"reason": "other"}, None),
        ("codex", "working", "Interrupt", {}, None),
        ("gemini", "working", "SessionEnd", {"reason": "exit"}, None),
        ("copilot", "idle", "SessionEnd", {"reason": "error"}, "Its turn failed"),
        ("opencode", "working", "session.interrupted", {"failure": "rate_limit"}, "Its turn failed on a rate limit"),
        ("omp", "working", "agent_end", {}, None),
    ],
)
def test_which_events_are_a_stop(harness, before, name, fields, reason):
    report = HookReport.parse(disclose(harness, {"hook_event_name": name, "session_id": "s", **fields}))
    assert stopping.reason(Phase(before), ADAPTERS[harness].read(report)) == reason


@pytest.mark.parametrize("harness", harnesses.NAMES)
def test_the_command_that_resumes_takes_any_id_as_one_word_or_is_left_out(harness):
    program, *_, last = shlex.split(stopping.resume_command(harness, "a'; touch b $(c) {0}"))
    assert (program, last.removeprefix("--resume=")) == (harness, "a'; touch b $(c) {0}")
    assert stopping.resume_command(harness, "--yolo") == stopping.resume_command(harness, "a\nb") == ""


def test_a_failed_turn_is_an_item_and_a_notice_until_the_agent_goes_on(api, tenant, user, agent, conversation, stopped):
    lead, teammate = AgentFactory(owner=user), UserFactory(tenant=tenant)
    api(user).patch("agents/mira", {"parent": lead.handle}), api(user).put("me/teammates", {"users": [str(teammate)]})
    claude, told = conversation(), lambda: api(lead).post("notices/wait", {"seconds": 0})["text"]
    claude.send("UserPromptSubmit"), write_board(agent, **TASK)

    claude.send("StopFailure", error="rate_limit"), claude.send("SessionEnd", reason="other")

    (item,) = stopped()
    assert (item["title"], item["resume_command"]) == ("Its turn failed on a rate limit", "claude --resume s1")
    assert "hand_over" in item["actions"]
    (shared,) = api(teammate).get("inbox", scope="team")["results"]
    assert (shared["resume_command"], "hand_over" in shared["actions"], "s1" in shared["detail"]) == (
        None,
        False,
        False,
    )
    assert (told().count("@mira has stopped"), "a rate limit" in told()) == (1, True)
    assert api(agent).get("roster", scope="subtree")["results"][0]["stopped"] == item["title"]
    assert stopped() == [item | {"agent_offline": False}]  # That call was not the agent going on.

    claude.send("SessionStart", source="resume")
    assert (stopped(), told()) == ([], "")


@pytest.mark.parametrize(
    "board", [{}, TASK | {"halt": {"kind": "done"}}, {"tasks": [TASK["tasks"][0] | {"state": "parked"}]}]
)
def test_an_agent_with_no_work_in_hand_has_not_stopped(agent, conversation, stopped, board):
    write_board(agent, **board)
    conversation().send("StopFailure", error="rate_limit")
    assert stopped() == []


def test_the_end_of_one_conversation_is_no_stop_while_another_can_go_on(agent, conversation, stopped):
    write_board(agent, **TASK)
    main, side = conversation(), conversation(session_id="side")
    main.send("SessionStart"), side.send("SessionStart"), side.send("SessionEnd", reason="other")
    main.send("UserPromptSubmit"), side.send("UserPromptSubmit"), side.send("StopFailure")
    main.send("StopFailure", agent_id="a1")
    assert stopped() == []
    main.send("SessionEnd", reason="other")
    assert len(stopped()) == 1


def test_an_hour_of_silence_is_a_stop_only_in_mid_turn(api, tenant, user, agent, conversation, stopped, time_machine):
    resting = AgentFactory(owner=user)
    for each in (agent, resting):
        conversation(of=each).send("UserPromptSubmit"), write_board(each, **TASK)
    conversation(of=resting).send("Stop")

    time_machine.move_to(timezone.now() + timedelta(minutes=61))
    run(tasks.close_silent_conversations, tenant.pk)

    assert [(item["agent"], item["title"]) for item in stopped()] == [("mira", stopping.SILENCES[Phase.WORKING])]
    api(user).post("agents/mira/hand-over", {"to": resting.handle})
    assert stopped() == []
