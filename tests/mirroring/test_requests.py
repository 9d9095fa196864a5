"""Nothing private leaves by accident, and a request can be sent twice."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from asks import selectors
from forge.models import AuditEntry, Grant, Subscription
from mirroring import calls, services
from mirroring.models import Mirror, MirrorSetting
from mirroring.selectors import of_threads
from tests.asks.samples import answer, ask
from tests.factories import AgentFactory, ChannelFactory
from tests.fakes import faults
from tests.forge import steps
from tests.forge.factories import grant, subscribe
from tests.mirroring.forges import sweep, when_next_due, with_worker
from tests.support.tasks import run_held

TOOL = "forge_mirror_messages"
TOPIC = {"channel": "mira", "topic": "general"}


def say(client, text, channel="mira"):
    return client.post(f"channels/{channel}/messages", {"text": text})["id"]


def click(client, ref, **source):
    return with_worker(lambda: client.post("mirrors", {"ref": ref, **source}))


def test_modes_start_off_and_only_an_admin_changes_them(api, visitor, tenant, tenant_admin, user):
    subscription = subscribe(tenant, "acme/api")
    subscribe(tenant, "ENG")
    change = {"repo": " eng", "mode": "Auto"}
    assert api(user).refused("PUT", "mirror-settings", change)["code"] == "permission_denied"
    assert api(tenant_admin).refused("PUT", "mirror-settings", change | {"repo": "OPS"})["code"] == "not_found"
    assert api(tenant_admin).put("mirror-settings", change) == {"repo": "ENG", "mode": "auto"}
    listed = api(user).get("mirror-settings")
    assert ([each["mode"] for each in listed["results"]], listed["can_edit"]) == (["auto", "off"], False)

    person, pages = visitor(tenant_admin), "/admin/mirroring/mirrorsetting"
    person.get(f"{pages}/add/")
    person.post(f"{pages}/add/", {"subscription": subscription.pk, "mode": "manual"})
    person.post(f"{pages}/{MirrorSetting.objects.get(mode='auto').pk}/delete/", {"post": "yes"})
    assert [each["mode"] for each in api(user).get("mirror-settings")["results"]] == ["off", "manual"]


def test_off_posts_nothing_by_any_path(api, tools, forge, user, agent):
    forge.set_mode("off")
    asked = ask(api(agent), ref=forge.ref)
    assert tools(agent).refused(TOOL, ref=forge.ref, **TOPIC).startswith("failed_precondition")
    for source in (TOPIC, {"ask_id": asked["id"]}, {"message_ids": [asked["id"]]}):
        refusal = api(user).refused("POST", "mirrors", {"ref": forge.ref, **source})
        assert (refusal["code"], forge.name in refusal["detail"]) == ("failed_precondition", True)
    forge.set_mode("auto")
    answer(api(user), asked)
    assert (run_held(), Mirror.objects.count(), len(forge.fake.log)) == ([], 0, 0)


def test_an_ask_without_a_ref_is_never_mirrored_by_itself(api, on_github, user, agent):
    answer(api(user), ask(api(agent), {"text": f"About {on_github.ref}?"}))
    assert Mirror.objects.count() == 0


def test_under_manual_only_a_person_publishes(api, tools, tenant, on_github, user, agent):
    peer, ref = AgentFactory(owner=user), on_github.ref
    ChannelFactory(creator=user, name="core", members=[user, agent, peer])
    on_github.set_mode("manual")
    asked = ask(api(agent), ref=ref, channel="core")
    assert asked["mirror_state"] is None
    assert "manual" in tools(agent).refused(TOOL, ref=ref, message_ids=[asked["id"]])
    assert "manual" in api(agent).refused("POST", "mirrors", {"ref": ref, "ask_id": asked["id"]})["detail"]

    url = click(api(user), ref, ask_id=asked["id"])["url"]
    assert on_github.bodies[0].startswith("Posted through Compass by `ada`.")
    agent.refresh_from_db()
    (shown,) = selectors.on_boards(user, [agent])[agent.pk]
    assert (shown.mirror_state, shown.mirror_url) == ("done", url)
    answer(api(peer), asked, "From a peer")
    assert (sweep(tenant).state, "From a peer" in on_github.bodies[0]) == ("done", False)
    click(api(user), ref, ask_id=asked["id"])
    assert ["From a peer" in body for body in on_github.bodies] == [True]


def test_an_agent_needs_the_channel_and_a_write_grant(api, tools, on_github, user, agent, colleague):
    stranger, ref = AgentFactory(owner=colleague, handle="kit"), on_github.ref
    private, own = say(api(user), "Private"), say(api(stranger), "Mine", "kit")
    assert tools(stranger).refused(TOOL, ref=ref, message_ids=[own]).startswith("not_found")
    grant(stranger, "acme/*", "read")
    assert tools(stranger).refused(TOOL, ref=ref, message_ids=[own]).startswith("permission_denied")
    refused = ask(api(stranger), ref=ref)["mirror"]
    assert (refused["state"], "no write grant" in refused["error"]) == ("refused", True)
    assert api(user).refused("GET", f"mirrors/{refused['id']}")["code"] == "not_found"
    grant(stranger, "acme/*", "write")
    for source in (TOPIC, {"message_ids": [own, private]}):
        assert tools(stranger).refused(TOOL, ref=ref, **source).startswith("not_found")
    assert (run_held(), len(on_github.fake.log)) == ([], 0)


def test_a_tenant_admin_needs_no_grant_but_must_read_the_channel(api, on_github, tenant_admin, user, agent):
    ChannelFactory(creator=user, name="news", open=True, members=[user])
    private, public = say(api(user), "Private"), say(api(user), "Public", "news")
    body = {"ref": on_github.ref, "message_ids": [private]}
    assert api(tenant_admin).refused("POST", "mirrors", body)["code"] == "not_found"
    assert click(api(tenant_admin), on_github.ref, message_ids=[public])["state"] == "done"
    assert api(user).refused("POST", "mirrors", body | {"message_ids": [private, public]})["field"] == "message_ids"


@pytest.mark.parametrize("lower", ["manual", "off"])
def test_lowering_a_mode_stops_a_pending_mirror_for_good(api, tenant, on_github, user, agent, lower):
    asked = ask(api(agent), ref=on_github.ref)
    on_github.set_mode(lower)
    on_github.set_mode("auto")
    answer(api(user), asked)
    assert (sweep(tenant).state, on_github.comments) == ("refused", [])


@pytest.mark.parametrize("loss", ["mode", "grant", "channel", "agent", "subscription"])
def test_everything_is_checked_again_right_before_the_post(api, tenant, on_linear, user, agent, loss):
    ChannelFactory(creator=user, name="core", members=[user, agent])
    ask(api(agent), ref=on_linear.ref, channel="core")
    lose = {
        "mode": lambda: MirrorSetting.objects.update(mode="manual"),
        "grant": lambda: Grant.objects.update(level="read"),
        "channel": lambda: api(user).delete("channels/core/members/mira"),
        "agent": lambda: api(user).patch("agents/mira", {"retired": True}),
        "subscription": lambda: Subscription.objects.all().delete(),
    }
    with ThreadPoolExecutor() as pool, on_linear.fake.inject(faults.hang()) as looking_up:
        pool.submit(run_held)
        assert looking_up.reached.wait(20)
        lose[loss]()
    assert (Mirror.objects.get().state, on_linear.comments) == ("refused", [])


def test_the_mode_is_that_of_where_the_issue_is_now(api, tenant, on_github, on_linear, user, agent):
    for place in ("acme/public", "OPS"):
        subscribe(tenant, place)
        grant(user, place, "write")
    on_github.issue.transfer(on_github.fake.add_repo("acme/public"))
    on_linear.issue.move_to_team(on_linear.fake.add_team("OPS"))
    for forge, place in ((on_github, "acme/public"), (on_linear, "OPS")):
        mirror_id = ask(api(agent), ref=forge.ref)["mirror"]["id"]
        run_held()
        assert f"Mirroring to {place} is off" in api(user).get(f"mirrors/{mirror_id}")["error"]
        assert forge.fake.log.count(forge.is_write) == 0


def test_a_renamed_repository_keeps_its_mode_and_its_comment(api, tenant, on_github, user, agent):
    asked = ask(api(agent), ref=on_github.ref)
    sweep(tenant)
    steps.sweep(tenant)
    on_github.place.rename("core")
    steps.sweep(tenant)
    answer(api(user), asked)
    assert sweep(tenant).state == "done"
    assert click(api(user), on_github.issue.ref, ask_id=asked["id"])["id"] == asked["mirror"]["id"]
    assert ["Go ahead" in body for body in on_github.bodies] == [True]


def test_an_ask_has_one_target_unless_nothing_was_posted_to_the_first(api, tenant, on_github, user, agent):
    asked = ask(api(agent), ref="acme/api#999")
    elsewhere = {"ref": on_github.ref, "ask_id": asked["id"]}
    assert api(user).refused("POST", "mirrors", elsewhere)["code"] == "conflict"
    assert "GitHub has no acme/api#999" in sweep(tenant).error
    assert click(api(user), **elsewhere)["state"] == "done"
    assert api(user).refused("POST", "mirrors", elsewhere | {"ref": "acme/api#999"})["code"] == "conflict"


def test_a_retry_renders_only_the_messages_that_were_requested(
    api, tenant, on_linear, user, agent, time_machine, monkeypatch
):
    monkeypatch.setattr(calls, "WAIT_SECONDS", 0)
    say(api(user), "Before")
    api(user).post("mirrors", {"ref": on_linear.ref, **TOPIC})
    with on_linear.fake.inject(faults.lose_reply(), when=on_linear.is_post):
        sweep(tenant)
    say(api(user), "After")
    assert when_next_due(tenant, time_machine).state == "done"
    assert [("Before" in body, "After" in body) for body in on_linear.bodies] == [(True, False)]


def test_a_topic_that_has_grown_edits_its_comment_and_is_no_repeat(api, tools, forge, user, agent):
    def mirror(call_id):
        return with_worker(lambda: tools(agent).call(TOOL, call_id=call_id, ref=forge.ref, note="Why", **TOPIC))

    say(api(agent), "First")
    first = mirror("a")
    assert mirror("b") == f"This repeats an earlier call, so nothing new was done. {first}"
    say(api(agent), "Second")
    assert mirror("a").startswith("This repeats")
    assert (mirror("c"), forge.fake.log.count(forge.is_write)) == (first, 2)
    assert ["First" in body and "Second" in body and "> Why" in body for body in forge.bodies] == [True]
    assert [(each.topic, len(each.message_ids)) for each in of_threads(user, agent.home)] == [("general", 2)]


def test_the_same_key_gives_the_first_result_or_why_there_is_none(api, tenant, on_github, user, agent, monkeypatch):
    monkeypatch.setattr(calls, "WAIT_SECONDS", 0)
    ids = [say(api(user), "Hello")]

    def send(key, ref):
        return api(user).send("POST", "mirrors", {"ref": ref, "message_ids": ids}, headers={"Idempotency-Key": key})

    first = send("good", on_github.ref).json()
    send("bad", "acme/api#999")
    assert (first["state"], send("good", on_github.ref).json()["code"]) == ("pending", "unavailable")
    run_held()
    again = send("good", on_github.ref)
    assert (again.status_code, again.json()["id"], again.json()["state"]) == (201, first["id"], "done")
    assert "GitHub has no" in send("bad", "acme/api#999").json()["detail"]
    assert send("good", "acme/api#999").json()["code"] == "conflict"
    assert (run_held(), len(on_github.comments)) == ([], 1)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({}, "exactly one"),
        ({"ask_id": 1, **TOPIC}, "exactly one"),
        ({"channel": "mira"}, "topic is required"),
        ({"message_ids": list(range(51))}, "the limit is 50"),
        (TOPIC | {"topic": "other"}, "no topic"),
        (TOPIC | {"ref": "#7"}, "owner/repo#7"),
    ],
)
def test_a_bad_request_says_what_is_wrong(api, user, agent, source, words):
    say(api(user), "Hello")
    assert words in api(user).refused("POST", "mirrors", {"ref": "acme/api#7", **source})["detail"]


def test_every_request_is_on_the_audit_trail_even_a_refused_one(api, tools, on_github, user, agent):
    say(api(agent), "Hello")
    assert tools(agent).refused(TOOL, ref="acme/web#1", **TOPIC).startswith("not_found")
    assert len(on_github.fake.log) == 0
    for _ in range(2):
        with_worker(lambda: tools(agent).call(TOOL, ref=on_github.ref.upper(), **TOPIC))
    click(api(user), on_github.ref, **TOPIC)
    assert [(entry.account, entry.target, entry.outcome) for entry in AuditEntry.objects.order_by("pk")] == [
        (agent, "acme/web#1", "not_found"),
        (agent, on_github.ref, "ok"),
        (agent, on_github.ref, "repeat"),
        (user, on_github.ref, "ok"),
    ]


@pytest.mark.parametrize("handed_over", [True, False])
def test_a_retired_askers_comment_still_gets_its_answer_or_withdrawal(api, on_github, user, agent, handed_over):
    heir = AgentFactory(owner=user, handle="noor")
    asked = ask(api(agent), ref=on_github.ref)
    run_held()
    if handed_over:
        Grant.objects.all().delete(), grant(heir, "acme/api", "write")
        api(user).post("agents/mira/hand-over", {"to": "noor", "retire": True})
        answer(api(user), asked, "Take the second")
    else:
        api(user).patch("agents/mira", {"retired": True})
    run_held()
    (body,) = on_github.bodies
    assert ("Take the second" if handed_over else "**withdrawn**") in body


def test_new_mirrors_are_limited_and_an_ask_is_still_posted(monkeypatch, api, tools, on_github, agent):
    monkeypatch.setattr(services, "NEW_PER_HOUR", 0)
    asked = ask(api(agent), ref=on_github.ref)
    assert (asked["state"], "new mirrors an hour" in asked["mirror"]["error"]) == ("open", True)
    said = say(api(agent), "One")
    refusal = with_worker(lambda: tools(agent).refused(TOOL, ref=on_github.ref, message_ids=[said]))
    assert refusal.startswith("resource_exhausted: The limit is 0 new mirrors an hour for one agent.")


@pytest.mark.parametrize("answered", [False, True])
def test_a_deactivated_users_comment_gets_its_withdrawal_and_nothing_else(
    api, on_github, tenant_admin, user, agent, answered
):
    asked = ask(api(agent), ref=on_github.ref)
    run_held()
    if answered:
        answer(api(user), asked, "Take the second")
    api(tenant_admin).patch("users/ada", {"active": False})
    run_held()
    (body,) = on_github.bodies
    assert ("**withdrawn**" in body, "Take the second" in body) == (not answered, False)
