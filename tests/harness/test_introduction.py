from tests.asks.samples import ask
from tests.factories import AgentFactory, ChannelFactory
from tests.support.clients import Api


def test_a_conversation_starts_with_the_lead_the_workers_the_channels_and_the_asks_to_answer(
    api, conversation, user, agent
):
    AgentFactory(owner=user, handle="boss")
    api(user).patch("agents/mira", {"parent": "boss"})
    workers = [AgentFactory(owner=user, handle=f"w{number}", parent="mira") for number in range(10)]
    api(user).patch("agents/w0", {"retired": True})
    ChannelFactory(creator=user, name="core", members=[user, agent])
    asked = ask(api(workers[1]), to="mira")

    assert conversation().told("SessionStart", source="compact").splitlines()[1] == (
        "Your owner made @boss your lead, so it may assign you work. It hears when you halt as done or blocked. "
        "You lead @w1, @w2, @w3, @w4, @w5, @w6, @w7, @w8 and 1 more; compass_tree shows what they do. "
        f"Your channels: core. Asks that wait for your answer: {asked['id']}. "
        "comms_list_messages shows one by its message_id, and comms_answer_ask answers it."
    )


def test_a_lead_that_started_first_hears_of_a_worker_once_and_is_not_woken_for_it(api, conversation, user, agent):
    lead, worker = conversation(), AgentFactory(owner=user, handle="kit", parent="mira")
    conversation(of=worker, session_id="s2").send("SessionStart")
    assert api(agent).post("notices/wait", {"seconds": 0})["notices"] == []
    assert lead.told("UserPromptSubmit").endswith("News for you: @kit has started as your worker.")
    conversation(of=worker, session_id="s3").send("SessionStart")
    assert lead.told("UserPromptSubmit") == ""


def test_a_key_enrols_an_agent_only_under_a_working_agent_of_its_own_user(api, user, agent, colleague):
    AgentFactory(owner=colleague, handle="bobs"), AgentFactory(owner=user, handle="old")
    api(user).patch("agents/old", {"retired": True})
    key = Api(api(user).post("enrolment-keys")["token"])
    for parent, code in [("bobs", "not_found"), ("old", "failed_precondition")]:
        refusal = key.refused("POST", "enrol", {"name": "w", "parent": parent})
        assert (refusal["code"], refusal["field"]) == (code, "parent")
    enrolled = key.post("enrol", {"name": "w", "parent": "@Mira"})
    assert (enrolled["handle"], enrolled["parent"]) == ("w", "mira")
