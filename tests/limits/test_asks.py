"""An agent that asks in a loop."""

from unittest import mock

import pytest

from asks import services
from asks.models import Ask
from asks.schemas import NewAsk
from compass.comms.models import Notice
from compass.core.tenancy import tenant_scope
from tests.asks.samples import LOCKING, answer, ask
from tests.factories import AgentFactory, ChannelFactory
from tests.support.threads import at_once


def open_asks(agent, count):
    with tenant_scope(agent.tenant_id):
        return [services.post_ask(agent, NewAsk(questions=[{"text": f"{number}?"}])).pk for number in range(count)]


def test_a_repeat_returns_the_open_ask_and_says_so(api, tools, user, agent):
    first = ask(api(agent), ref="acme/api#7")
    retyped = {**LOCKING, "text": f" {LOCKING['text']}\r\n"}
    again = api(agent).send("POST", "asks", {"questions": [retyped], "ref": "Acme/API#7", "topic": "General"})
    assert (first["repeat"], again.status_code, again.json()) == (False, 201, {**first, "repeat": True})
    told = tools(agent).call("comms_post_ask", questions=[LOCKING], ref="acme/api#7")
    assert told.startswith(f"Nothing was posted, because you still have the same one open: ask {first['id']} in mira.")

    answer(api(user), first)
    assert ask(api(agent), ref="acme/api#7")["id"] != first["id"]


def test_an_ask_that_differs_in_anything_is_another(api, user, agent):
    peer = AgentFactory(owner=user, handle="kit")
    ChannelFactory(creator=user, name="core", members=[user, agent, peer])
    changes = [{"id": "b"}, {"header": "B"}, {"text": "B?"}, {"recommended": 1}, {"allow_multiple": True}]
    asked = [ask(api(agent), LOCKING | change) for change in [{}, *changes, {"options": ["B"]}]]
    places = [{"ref": "ENG-1"}, {"topic": "b"}, {"channel": "core"}, {"to": "kit"}]
    asked += [ask(api(agent), **place) for place in places]
    asked += [ask(api(agent), LOCKING, {"text": "And?"}), ask(api(peer), channel="core")]
    assert len({each["id"] for each in asked}) == 13


def test_simultaneous_repeats_are_one_ask_and_one_notice(api, user, agent):
    AgentFactory(owner=user, handle="kit")
    asked = at_once(*[lambda: ask(api(agent), to="kit")] * 4)
    assert sorted(each["repeat"] for each in asked) == [False, True, True, True]
    assert (Ask.objects.count(), Notice.objects.count()) == (1, 1)


@pytest.mark.slow
def test_past_fifty_open_asks_a_new_one_is_refused_and_those_stored_still_work(api, tools, visitor, user, agent):
    with mock.patch.object(services, "MOST_OPEN", 100):
        ids = open_asks(agent, 51)
    refusal = api(agent).send("POST", "asks", {"questions": [LOCKING]})
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "60")
    assert "can have 50 asks open" in refusal.json()["detail"]
    assert f"Your oldest: {ids[0]}, " in tools(agent).refused("comms_post_ask", questions=[LOCKING])
    assert ask(api(agent), {"text": "50?"})["id"] == ids[50]
    assert (
        len(api(user).get("inbox")["results"]) == visitor(user).get("/", unfold="mira").text.count(" data-answer") == 51
    )
    ask(api(AgentFactory(owner=user)))

    answer(api(user), {"id": ids[0]})
    assert api(agent).refused("POST", "asks", {"questions": [LOCKING]})["code"] == "resource_exhausted"
    tools(agent).call("comms_withdraw_ask", ask_id=ids[1])
    assert not ask(api(agent))["repeat"]


def test_the_longest_ask_is_taken_but_not_a_second_beside_it(api, agent):
    longest = [{"text": "x" * 20_000, "options": [{"label": "l" * 200, "description": "d" * 1000}] * 10}] * 10
    ask(api(agent)), ask(api(agent), *longest)
    refusal = api(agent).refused("POST", "asks", {"questions": longest, "topic": "again"})
    assert "500,000 characters in all" in refusal["detail"]
    assert not ask(api(agent), topic="short")["repeat"]
