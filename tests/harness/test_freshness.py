"""Each case is a story in words: events, with what Compass says to them after a colon."""

from datetime import UTC, datetime, timedelta

import pytest

from compass.agent.harnesses.base import Kind
from compass.harness.events import Event
from compass.harness.freshness import Facts, Phase, Progress, advance


def play(story):
    """Beside events there are `write`, `notice`, and `+N` for minutes passing. `@key` gives an event a turn key."""
    progress, now, written_at, has_notices, told = Progress(), datetime(2030, 1, 1, tzinfo=UTC), None, False, []
    for word in (word.partition(":")[0] for word in story.split()):
        now += timedelta(minutes=int(word)) if word.startswith("+") else timedelta(milliseconds=1)
        written_at = now if word == "write" else written_at
        has_notices = has_notices or word == "notice"
        name, _, key = word.removeprefix("sub.").partition("@")
        if name.upper() in Kind.__members__:
            event = Event(Kind[name.upper()], key, in_subagent=word.startswith("sub."), writes_board=key == "board")
            progress, say = advance(progress, event, Facts(now, written_at, timedelta(minutes=20), has_notices))
            said = [part.name.lower() for part in say]
            has_notices = has_notices and "notices" not in said
            word += f":{'+'.join(said)}" if said else ""
        told.append(word)
    return progress, " ".join(told)


STORIES = {
    "a conversation is given its board": "start:board prompt compacted:board end start:board",
    "a lost start is made up for": "prompt:board stop prompt",
    "work with no update is re-prompted once": "write start:board prompt tool_result stop:reprompt tool_result stop",
    "a call that never returned is work": "write start:board prompt tool_call stop:reprompt",
    "an update is enough": "start:board prompt write tool_result stop",
    "talk needs no update": "start:board prompt stop",
    "each turn is judged afresh": "start:board prompt write tool_result stop prompt tool_result stop:reprompt",
    "an echo is no new turn": "write start:board prompt tool_result stop:reprompt echo tool_result stop stop",
    "nor after a repeated stop": "write start:board prompt tool_result stop:reprompt stop echo tool_result stop",
    "nor is work under one key": "write start:board prompt@a tool_call@a stop@a:reprompt stop@a tool_call@a stop@a",
    "only a stop unlatches": "write start:board prompt tool_call stop:reprompt start:board prompt tool_call stop",
    "compaction keeps the turn": "write start:board prompt tool_result compacted:board stop:reprompt",
    "work without a prompt is a turn": "start:board prompt write stop tool_result stop:reprompt",
    "an empty board is nudged once a turn": "start:board prompt stop prompt tool_result:nudge tool_result",
    "but not in the turn that showed it": "start:board prompt tool_result prompt tool_result:nudge",
    "nor after a late start": "prompt:board tool_result",
    "nor after compaction": "start:board prompt stop prompt compacted:board tool_result",
    "an old board is nudged": "write start:board prompt +19 tool_result +2 tool_result:nudge +30 tool_result",
    "a re-prompt is not followed by a nudge": "start:board prompt tool_call stop:reprompt tool_result",
    "notices take the next ride": "write start:board notice prompt:notices notice tool_call tool_result:notices",
    "a notice holds a stop": "start:board prompt write notice stop:notices notice stop prompt:notices",
    "both share one block": "write start:board prompt tool_result notice stop:reprompt+notices notice stop",
    "subagents are told nothing": "start:board prompt notice sub.prompt sub.tool_result sub.stop stop:notices",
    "subagents may not write": "start:board prompt tool_call@board sub.tool_call@board:refusal sub.tool_call",
    "an ended conversation is left alone": "start:board prompt tool_call end notice stop",
}


@pytest.mark.parametrize("story", STORIES.values(), ids=STORIES)
def test_what_compass_says(story):
    assert play(story)[1] == story


@pytest.mark.parametrize(
    ("story", "phase", "turns"),
    [
        ("start", Phase.IDLE, 0),
        ("prompt@a prompt@a sub.prompt@b sub.stop", Phase.WORKING, 1),
        ("prompt@a tool_result@b", Phase.WORKING, 2),
        ("prompt tool_call stop", Phase.WORKING, 1),
        ("prompt tool_call stop echo stop", Phase.IDLE, 1),
        ("prompt stop echo", Phase.WORKING, 2),
        ("prompt permission_asked", Phase.WAITING, 1),
        ("prompt permission_asked tool_result", Phase.WORKING, 1),
        ("prompt sub.permission_asked", Phase.WAITING, 1),
        ("prompt sub.permission_asked sub.tool_result", Phase.WORKING, 1),
        ("prompt permission_asked permission_asked permission_settled", Phase.WORKING, 1),
        ("prompt permission_asked permission_dismissed", Phase.IDLE, 1),
        ("prompt permission_asked prompt permission_dismissed", Phase.WORKING, 2),
        ("prompt permission_asked stop permission_settled", Phase.IDLE, 1),
        ("prompt stop sub.permission_asked", Phase.WAITING, 1),
        ("prompt stop sub.permission_asked permission_asked sub.permission_settled", Phase.IDLE, 1),
        ("prompt permission_asked interrupted", Phase.IDLE, 1),
        ("prompt end interrupted stop sub.tool_result", Phase.ENDED, 1),
        ("prompt end start prompt", Phase.WORKING, 2),
    ],
)
def test_phase_and_turn_count(story, phase, turns):
    progress, _ = play(story)

    assert (progress.phase, progress.turns) == (phase, turns)
