from datetime import timedelta

import pytest
from django.utils import timezone

from compass.comms.models import WakeStreak
from tests.factories import AgentFactory, ChannelFactory

IDLE_WAIT = {"harness": "claude", "session_id": "s1", "seconds": 0}


def test_a_notice_is_told_until_it_is_confirmed(conversation, api, agent, tell):
    claude = conversation()
    claude.send("SessionStart")
    tell("Use row locks.")

    unconfirmed = claude.report("UserPromptSubmit")
    assert "Use row locks." in str(unconfirmed["reply"])
    assert "Use row locks." in claude.told("PostToolUse")
    assert claude.send("PostToolUse") == {}


def test_one_block_carries_both_the_answer_and_the_re_prompt(conversation, api, user, agent):
    claude = conversation()
    claude.send("PreToolUse")
    ask = api(agent).post("asks", {"questions": [{"text": "Which lock?"}]})
    api(user).post(f"asks/{ask['id']}/answer", {"answers": [{"question": "0", "text": "Row locks."}]})

    reason = claude.told("Stop")

    assert ("Row locks." in reason, "compass_update_board" in reason) == (True, True)
    assert claude.send("Stop") == {}


def test_an_open_ask_is_in_the_greeting_and_makes_an_idle_agent_wait(conversation, api, user, agent):
    api(agent).post("asks", {"questions": [{"header": "Locking", "text": "Which lock?"}]})

    assert 'state="open"] Locking' in conversation().told("SessionStart")
    assert api(user).get("boards/mira")["presence"] == "waiting"


def test_tool_results_carry_notices_only_while_no_conversation_has_hooks(conversation, tools, agent, tell):
    conversation().send("SessionStart")
    tell("Use row locks.")

    assert "Use row locks." not in tools(agent).call("compass_update_board")
    conversation().send("SessionEnd")
    assert "Use row locks." in tools(agent).call("compass_update_board")


@pytest.mark.parametrize(
    ("last_event", "delivered", "ended"),
    [("UserPromptSubmit", False, False), ("Stop", True, False), ("SessionEnd", False, True)],
)
def test_a_waiter_gets_notices_only_for_an_idle_conversation(
    conversation, api, agent, tell, last_event, delivered, ended
):
    conversation().send(last_event)
    tell("Use row locks.")

    answer = api(agent).post("notices/wait", IDLE_WAIT)

    assert ("Use row locks." in answer["text"], answer["ended"]) == (delivered, ended)


def test_another_agent_can_neither_read_nor_confirm_a_notice(api, user, agent, tell):
    tell("Use row locks.")
    other, ids = AgentFactory(owner=user), api(agent).post("notices/wait", {"seconds": 0})["notices"]

    assert api(other).post("notices/wait", {"seconds": 0})["notices"] == []
    api(other).post("notices/confirm", {"notices": ids})
    assert api(agent).post("notices/wait", {"seconds": 0})["notices"] == ids != []


def test_agents_cannot_keep_waking_each_other(conversation, api, user, agent, tell, time_machine):
    def woken_by_a_peer():
        api(peer).post("channels/core/messages", {"text": "@mira ping"})
        ids = api(agent).post("notices/wait", IDLE_WAIT)["notices"]
        assert api(agent).post("notices/wait", IDLE_WAIT)["notices"] == ids, "an unconfirmed wake is not another"
        api(agent).post("notices/confirm", {"notices": ids})
        if ids:  # As every harness reports the turn that a wake starts.
            claude.send("UserPromptSubmit"), claude.send("Stop")
        return bool(ids)

    def items():
        return [item["kind"] for item in api(user).get("inbox")["results"]]

    claude, peer = conversation(), AgentFactory(owner=user)
    ChannelFactory(creator=user, name="core", members=[user, agent, peer])
    claude.send("SessionStart"), woken_by_a_peer()
    time_machine.move_to(timezone.now() + timedelta(minutes=11))
    assert ([woken_by_a_peer() for _ in range(11)], items()) == ([True] * 10 + [False], ["wake_loop"])
    time_machine.move_to(timezone.now() + timedelta(minutes=11))
    assert not woken_by_a_peer()

    assert claude.told("UserPromptSubmit", prompt="Go on").count("@mira ping") == 2
    claude.send("Stop")
    assert (items(), woken_by_a_peer()) == ([], True)
    WakeStreak.objects.update(held_since=timezone.now())
    tell("Stop that")
    assert ("Stop that" in api(agent).post("notices/wait", IDLE_WAIT)["text"], items()) == (True, [])
