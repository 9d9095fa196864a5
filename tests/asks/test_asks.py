import pytest

from compass.accounts.models import Account
from compass.comms.models import Message, Notice
from tests.asks.samples import LOCKING, answer, ask
from tests.factories import AgentFactory, ChannelFactory, write_board
from tests.support.threads import at_once


def test_an_ask_is_answered_and_the_answer_becomes_a_message_and_a_notice(api, tools, user, agent):
    several = {"text": "Which?", "options": ["a", "b", "c"], "allow_multiple": True}
    asked = ask(api(agent), LOCKING, several, {"text": "Else?"}, ref=" https://github.com/Acme/API/pull/07 ")
    assert (asked["state"], asked["channel"], asked["topic"], asked["ref"]) == ("open", "mira", "general", "acme/api#7")
    assert [question["id"] for question in asked["questions"]] == ["lock", "1", "2"]
    assert Account.objects.get(pk=agent.pk).has_open_ask

    entries = [{"question": 1, "options": [2, 0, 2]}, {"question": " LOCK", "options": [1], "text": "a\r\nb"}, {}]
    answered = api(user).post(f"asks/{asked['id']}/answer", {"answers": entries})
    assert (answered["state"], answered["answered_by"], answered["answered_by_agent"]) == ("answered", "ada", False)
    assert [(each["labels"], each["text"]) for each in answered["answers"]] == [
        (["Advisory lock"], "a\nb"),
        (["a", "c"], ""),
        ([], ""),
    ]
    reply, question = api(user).get("channels/mira/messages")["results"]
    assert (reply["author"], reply["answer"]["ref"], question["ask"]["state"]) == ("ada", "acme/api#7", "answered")
    assert not Account.objects.get(pk=agent.pk).has_open_ask
    told = tools(agent).call("compass_roster")
    assert f"the person @ada answered your ask {asked['id']}" in told
    assert "Advisory lock" in told


def test_a_ref_is_never_taken_from_the_focus(api, agent):
    write_board(agent, tasks=[{"key": "a", "title": "A", "primary_ref": "ENG-1"}], focus="a")
    assert ask(api(agent), ref=" ")["ref"] is None


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"questions": []}, "questions"),
        ({"questions": [LOCKING] * 11}, "questions"),
        ({"questions": [{"text": " "}]}, "questions[0].text"),
        ({"questions": [{"text": "?", "options": ["a"] * 11}]}, "questions[0].options"),
        ({"questions": [{"text": "?", "options": ["a", ""]}]}, "questions[0].options[1].label"),
        ({"questions": [LOCKING | {"recommended": 2}]}, "questions[0].recommended"),
        ({"questions": [LOCKING | {"recommended": -1}]}, "questions[0].recommended"),
        ({"questions": [{"text": "?", "id": "1"}, {"text": "?"}]}, "questions[1].id"),
        ({"questions": [LOCKING], "ref": "#12"}, "ref"),
    ],
)
def test_a_bad_ask_names_its_field(api, agent, body, field):
    refusal = api(agent).refused("POST", "asks", body)
    assert (refusal["code"], refusal["field"], Message.objects.count()) == ("invalid_argument", field, 0)


@pytest.mark.parametrize(
    ("entries", "field"),
    [
        ([{"question": "nope"}, {}], "answers[0].question"),
        ([{"question": "lock"}, {"question": "lock"}], "answers[1].question"),
        ([{}, {}, {}], "answers[2].question"),
        ([{"question": "lock"}], "answers"),
        ([{"options": [2]}, {}], "answers[0].options"),
        ([{"options": [-1]}, {}], "answers[0].options"),
        ([{"options": [0, 1]}, {}], "answers[0].options"),
        ([{}, {"options": [0]}], "answers[1].options"),
    ],
)
def test_a_bad_answer_names_its_field_and_leaves_the_ask_open(api, user, agent, entries, field):
    path = f"asks/{ask(api(agent), LOCKING, {'text': 'Why?'})['id']}"
    refusal = api(user).refused("POST", f"{path}/answer", {"answers": entries})
    assert (refusal["code"], refusal["field"], api(user).get(path)["state"]) == ("invalid_argument", field, "open")


def test_who_may_ask_answer_and_withdraw(api, tools, user, agent, colleague):
    peer = AgentFactory(owner=user, handle="kit")
    ChannelFactory(creator=user, name="core", open=True, members=[user, agent, peer])
    private, public, other = (
        ask(api(agent), channel=name, topic=str(n)) for n, name in enumerate(["mira", "core", "core"])
    )

    def code(account, asked, action):
        return api(account).refused(
            "POST", f"asks/{asked['id']}/{action}", {"answers": [{}]} if action == "answer" else None
        )["code"]

    assert api(user).refused("POST", "asks", {"questions": [LOCKING]})["code"] == "permission_denied"
    assert code(colleague, private, "answer") == code(colleague, private, "withdraw") == "not_found"
    assert code(colleague, public, "answer") == code(agent, public, "answer") == "permission_denied"
    assert code(peer, public, "withdraw") == "permission_denied"
    assert code(user, {"id": 10**30}, "answer") == "not_found"

    answer(api(peer), public)
    assert "answered by the agent @kit" in tools(agent).call("comms_wait_for_answer", ask_id=public["id"])
    assert api(user).post(f"asks/{private['id']}/withdraw")["state"] == "withdrawn"
    assert code(user, private, "answer") == code(agent, public, "withdraw") == "conflict"
    assert [each["id"] for each in api(colleague).get("asks", state="Open")["results"]] == [other["id"]]

    api(user).delete("channels/core/members/mira")
    tools(agent).call("comms_withdraw_ask", ask_id=other["id"])
    assert not Account.objects.get(pk=agent.pk).has_open_ask


def test_of_simultaneous_answers_exactly_one_is_stored(api, user, agent, colleague):
    ChannelFactory(creator=user, name="core", members=[user, agent, colleague])
    for round in range(1, 6):
        path = f"asks/{ask(api(agent), channel='core')['id']}"

        def send(account, path=path):
            return lambda: api(account).send("POST", f"{path}/answer", {"answers": [{"text": account.handle}]})

        won, lost = sorted(at_once(send(user), send(colleague)), key=lambda response: response.status_code)
        assert (won.status_code, lost.status_code) == (200, 409)
        assert api(user).get(path)["answers"] == won.json()["answers"]
        assert Message.objects.exclude(answer=None).count() == Notice.objects.count() == round


def test_a_model_that_retries_posts_one_ask(tools, api, agent):
    first = tools(agent).call("comms_post_ask", call_id="a", questions=[LOCKING])
    again = tools(agent).call("comms_post_ask", call_id="b", questions=[LOCKING])
    assert again.endswith(first)
    assert len(api(agent).get("asks")["results"]) == 1
