"""What `COMPASS_MESSAGE_DAYS` takes, and what it never does."""

from datetime import timedelta

import pytest
from django.utils import timezone

from asks.models import Ask
from compass.comms import topic_counts
from compass.comms.models import Message, Notice, Topic
from compass.comms.schemas import NewMessage
from compass.comms.services import post_message
from compass.comms.tasks import count_old_messages
from compass.core.tenancy import tenant_scope
from mirroring.models import Mirror
from tests.asks.samples import answer, ask
from tests.mirroring.forges import sweep, with_worker
from tests.support.pruning import prune
from tests.support.tasks import discard, run, run_held


@pytest.fixture
def days_pass(tenant, settings, time_machine):
    """Gives the ids of the messages that are left, once the agents have had their notices."""
    settings.MESSAGE_DAYS = 10

    def shift(days, *, told=True):
        time_machine.move_to(timezone.now() + timedelta(days=days))
        if told:
            Notice.objects.all().delete()
        prune(tenant)
        return set(Message.objects.values_list("pk", flat=True))

    return shift


def say(client, topic="general"):
    return client.post("channels/mira/messages", {"text": "Hello", "topic": topic})["id"]


def test_old_messages_go_with_their_topic_and_an_ask_only_with_its_answer(api, visitor, user, agent, days_pass):
    say(api(agent), "chatter")
    still_open, early, late, withdrawn = (ask(api(agent), {"text": text}, topic="asks") for text in "abcd")
    answer(api(user), early), api(agent).post(f"asks/{withdrawn['id']}/withdraw")
    assert len(days_pass(9)) == 6
    answer(api(user), late)

    assert days_pass(2) == {still_open["id"], late["id"], Ask.objects.get(pk=late["id"]).answer_id}
    assert days_pass(9) == {still_open["id"]}

    assert [topic["name"] for topic in api(user).get("channels/mira/topics")["results"]] == ["asks"]
    person = visitor(user)
    for page in ("/", "/channels", "/channels/mira", "/agents/mira", "/history"):
        person.get(page)
    answer(api(user), still_open)


def test_a_topics_count_stays_exact_as_old_messages_are_counted_and_pruned(api, tenant, agent, days_pass, monkeypatch):
    def counts():
        run(count_old_messages, tenant.pk)
        return api(agent).get("channels/mira/topics")["results"][0]["message_count"], Topic.objects.get().counted

    monkeypatch.setattr(topic_counts, "MANY", 1)
    say(api(agent)), say(api(agent))
    assert counts() == (2, 0)
    days_pass(6), say(api(agent)), say(api(agent))
    assert counts() == (4, 2)
    days_pass(1)
    assert counts() == (4, 4)
    days_pass(4), say(api(agent))
    assert counts() == (3, 2)


def test_what_an_agent_has_yet_to_be_told_stays(api, user, agent, days_pass):
    say(api(user)), answer(api(user), ask(api(agent)))
    assert len(days_pass(11, told=False)) == 3
    assert days_pass(0) == set()


def test_nothing_goes_from_under_a_post_that_is_being_written(tenant, api, agent, days_pass):
    said = say(api(agent))
    Message.objects.update(posted_at=timezone.now() - timedelta(days=11))
    with tenant_scope(tenant.pk):
        new = post_message(agent, agent.home, NewMessage.parse({"text": "Back again"})).pk
        assert days_pass(0) == {said, new}
    assert (days_pass(0), Topic.objects.count()) == ({new}, 1)


def test_a_mirrored_ask_goes_only_once_its_comment_is_final_and_the_comment_stays(
    api, on_github, user, agent, days_pass
):
    asked = ask(api(agent), ref=on_github.ref)
    run_held()
    Mirror.objects.update(due_at=None)
    assert days_pass(11) == {asked["id"]}
    answer(api(user), asked, "Take the row lock")
    discard()
    assert (len(days_pass(11)), Mirror.objects.get().state) == (2, "pending")

    sweep(user.tenant)
    Mirror.objects.update(due_at=None)

    assert (days_pass(0), Mirror.objects.count()) == (set(), 0)
    (comment,) = on_github.bodies
    assert "Take the row lock" in comment


def test_a_topics_mirror_keeps_its_comment_while_it_shows_anything_young(api, on_github, user, agent, days_pass):
    def mirror():
        with_worker(lambda: api(user).post("mirrors", {"ref": on_github.ref, "channel": "mira", "topic": "general"}))
        Mirror.objects.update(due_at=None)

    first = say(api(agent))
    mirror(), days_pass(9)
    second = say(api(agent))
    mirror()

    assert days_pass(2) == {first, second}
    mirror()
    assert len(on_github.bodies) == 1
    assert (days_pass(9), Topic.objects.count()) == (set(), 0)
