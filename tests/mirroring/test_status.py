"""The pages say what the issue really shows, and put a mirror that needs a person in the inbox."""

import re
from importlib import import_module

import pytest
from django.apps import apps
from django.utils.html import strip_tags

from forge.models import AuditEntry
from mirroring.models import Mirror
from tests.asks.samples import answer, ask
from tests.factories import AgentFactory, ChannelFactory
from tests.fakes import faults
from tests.mirroring.forges import sweep, when_next_due, with_worker
from tests.support.tasks import run_held
from tests.support.threads import elsewhere


@pytest.fixture
def person(visitor, user):
    return visitor(user)


def shown(person, path, **query):
    return " ".join(strip_tags(person.get(path, **query).text).split())


def chips(person, path, **query):
    texts = re.findall(r'class="chip .*?<span>(.*?)</span>', person.get(path, **query).text)
    return [text for text in texts if re.search("mirror|updat|delet", text)]


@pytest.mark.parametrize(
    ("mode", "ending", "expected"),
    [
        ("auto", "agent", ["mirrored"]),
        ("manual", "person", ["mirrored"]),
        ("manual", "agent", ["mirrored without the answer"]),
        ("off", "agent", ["mirrored without the answer"]),
        ("off", "person", ["mirrored without the answer", "update refused"]),
        ("off", "withdrawn", ["mirrored as still open", "update refused"]),
    ],
)
def test_an_asks_chip_agrees_with_its_comment(api, tenant, on_github, person, user, agent, mode, ending, expected):
    peer = AgentFactory(owner=user)
    ChannelFactory(creator=user, name="core", members=[user, agent, peer])
    asked = ask(api(agent), channel="core")
    person.post("/do/mirrors", {"ref": on_github.ref, "ask_id": asked["id"]})
    sweep(tenant)
    on_github.set_mode(mode)
    assert ("will not be published" if mode == "off" else "will be published on") in shown(person, "/")

    if ending == "withdrawn":
        api(agent).post(f"asks/{asked['id']}/withdraw")
    else:
        answer(api(peer if ending == "agent" else user), asked)
    sweep(tenant)
    assert chips(person, "/channels/core") == expected
    assert chips(person, "/agents/mira") == ([] if ending == "withdrawn" else expected[:1])
    assert ("Go ahead" in on_github.bodies[0]) == (expected == ["mirrored"])
    assert api(user).get("inbox")["results"] == []


def test_a_topics_chip_counts_the_messages_in_its_comment(api, tenant, on_github, person, agent):
    def say(text):
        return api(agent).post("channels/mira/messages", {"text": text})

    def seen():
        run_held()
        return chips(person, "/channels/mira", topic="General")

    say("First")
    person.post("/do/mirrors", {"ref": on_github.ref, "channel": "mira", "topic": "general"})
    assert seen() == ["mirrored"]
    say("Second")
    assert seen() == ["1 of 2 messages mirrored"]
    for _ in range(4):
        say("x" * 20_000)
    person.post(f"/do/mirrors/{Mirror.objects.get().pk}/update")
    assert chips(person, "/channels/mira", topic="general") == ["1 of 6 messages mirrored", "updating"]
    assert (seen(), "3 earlier messages were dropped" in on_github.bodies[0]) == (["3 of 6 messages mirrored"], True)


def test_an_agents_mirror_of_some_messages_shows_under_the_last(api, tools, on_github, person, agent):
    ids = [api(agent).post("channels/mira/messages", {"text": text})["id"] for text in ("One", "Two", "Three")]
    with_worker(lambda: tools(agent).call("forge_mirror_messages", ref=on_github.ref, message_ids=ids[:2]))
    assert re.search(
        f"Two mirrored ?comment on {on_github.ref} Move or cancel .* Three", shown(person, "/channels/mira")
    )


def test_a_mirror_from_before_the_upgrade_claims_no_more_than_it_shows(api, on_github, user, agent):
    current, behind = (ask(api(agent), {"text": text}, ref=on_github.ref) for text in "ab")
    answer(api(user), current)
    run_held()
    answer(api(user), behind)
    expected = set(Mirror.objects.values_list("ask", "posted_message_ids__len"))
    Mirror.objects.update(posted_message_ids=[], state="failed")
    elsewhere(lambda: import_module("mirroring.migrations.0003_cancelling").fill_in(apps, None))
    filled_in = set(Mirror.objects.exclude(stuck_since=None).values_list("ask", "posted_message_ids__len"))
    assert filled_in == expected == {(current["id"], 2), (behind["id"], 1)}


def test_a_failed_mirror_is_an_item_until_it_is_mended(
    api, tenant, on_linear, person, user, agent, tenant_admin, time_machine
):
    def items(account=user):
        return [(each["kind"], each["title"], each["actions"][:3]) for each in api(account).get("inbox")["results"]]

    asked = ask(api(agent), ref=on_linear.ref)
    mirror_id = sweep(tenant).pk
    answer(api(user), asked)
    with on_linear.fake.inject(faults.status(503), times=None):
        for _ in range(4):
            assert items() == []
            when_next_due(tenant, time_machine)
    assert (items(), items(tenant_admin)) == (
        [("mirror", "The comment could not be updated", ["retry", "move", "cancel"])],
        [],
    )
    person.post(f"/do/mirrors/{mirror_id}/retry")
    assert (sweep(tenant).state, items()) == ("done", [])

    on_linear.issue.archive()
    person.post(f"/do/mirrors/{mirror_id}/cancel")
    assert chips(person, "/channels/mira") == ["deleting the comment"]
    sweep(tenant)
    assert ([title for _, title, _ in items()], chips(person, "/channels/mira")) == (
        ["The comment could not be deleted"],
        ["not deleted"],
    )


def test_a_persons_own_mirror_fails_and_moves_only_where_it_may(api, tenant, on_github, person, user):
    ChannelFactory(creator=user, name="core", members=[user])
    api(user).post("channels/core/messages", {"text": "Decided"})
    person.post("/do/mirrors", {"ref": "acme/api#999", "channel": "core", "topic": "general"})
    move = f"/do/mirrors/{sweep(tenant).pk}/move"
    assert "could not be posted" in shown(person, "/")
    refusals = [person.post(move, {"ref": ref}).status_code for ref in ("acme/other#1", "ACME/api#999", " ")]
    assert (refusals, Mirror.objects.get().cancelled) == ([404, 400, 400], False)

    assert [person.post(move, {"ref": on_github.ref}).status_code for _ in range(2)] == [200, 409]
    run_held()
    assert (["Decided" in body for body in on_github.bodies], api(user).get("inbox")["results"]) == ([True], [])
    audited = AuditEntry.objects.order_by("pk").values_list("tool", flat=True)
    assert list(audited) == ["forge_mirror_messages", "cancel_mirror", "forge_mirror_messages"]
