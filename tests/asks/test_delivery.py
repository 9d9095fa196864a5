from tests.asks.samples import answer, ask
from tests.factories import AgentFactory, ChannelFactory


def news(client):
    return client.call("compass_set_status", activity="Busy").removeprefix("Status set.")


def test_the_asker_is_told_once_of_a_withdrawal_that_was_not_its_own(api, tools, user, agent):
    own, told, awaited = (ask(api(agent), topic=topic)["id"] for topic in "abc")
    assert api(agent).post(f"asks/{own}/withdraw")["withdrawn_by"] == "mira"
    assert news(tools(agent)) == ""
    assert api(user).post(f"asks/{told}/withdraw")["withdrawn_by"] == "ada"
    assert f"@ada withdrew your ask {told}" in news(tools(agent))
    api(user).post(f"asks/{awaited}/withdraw")
    outcome = tools(agent).call("comms_wait_for_answer", ask_id=awaited)
    assert outcome == f"Ask {awaited} was withdrawn by @ada, and will get no answer."


def test_an_answer_reaches_an_asker_that_has_left_the_channel(api, tools, user, agent):
    ChannelFactory(creator=user, name="core", members=[user, agent])
    asked = ask(api(agent), channel="core")
    api(user).delete("channels/core/members/mira")
    assert "still open" in tools(agent).call("comms_wait_for_answer", ask_id=asked["id"], seconds=0)
    answer(api(user), asked, "x" * 3000 + " and that is all")
    assert f"comms_wait_for_answer with ask_id {asked['id']} shows all of it" in news(tools(agent))
    assert "and that is all" in tools(agent).call("comms_wait_for_answer", ask_id=asked["id"])
    assert api(agent).refused("GET", "channels/core/messages")["code"] == "not_found"


def test_handing_an_ask_over_does_not_let_its_author_answer_it(api, user, agent):
    asked = ask(api(agent))
    api(user).post("agents/mira/hand-over", {"to": AgentFactory(owner=user).handle})
    refusal = api(agent).refused("POST", f"asks/{asked['id']}/answer", {"answers": [{"text": "Yes"}]})
    assert refusal["code"] == "permission_denied"
