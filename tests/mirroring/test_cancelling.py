"""A cancelled mirror leaves no comment, and its source is free. test_schedules.py cancels among random faults."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from forge.models import AuditEntry
from mirroring import calls
from mirroring.models import Mirror
from tests.asks.samples import answer, ask
from tests.factories import AgentFactory, ChannelFactory, UserFactory
from tests.fakes import faults
from tests.forge.factories import grant
from tests.mirroring.forges import sweep, when_next_due, with_worker
from tests.support.tasks import run_held


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr(calls, "WAIT_SECONDS", 0)


def cancel(client, mirror_id):
    return client.send("DELETE", f"mirrors/{mirror_id}").json()


def test_cancelling_deletes_the_comment_in_any_mode_and_frees_the_ask(api, forge, user, agent):
    asked, person, wrong = ask(api(agent), ref=forge.ref), api(user), forge.comments
    run_held()
    forge.set_mode("off")
    for _ in range(2):
        cancelled = with_worker(lambda: cancel(person, asked["mirror"]["id"]))
        assert cancelled.items() >= {"state": "cancelled", "url": None, "ask_id": asked["id"]}.items()
    assert (wrong, AuditEntry.objects.get().tool) == ([], "cancel_mirror")

    forge.set_mode("auto")
    assert answer(person, asked)["mirror"] is None
    assert (run_held(), wrong) == ([], [])
    again = with_worker(lambda: person.post("mirrors", {"ref": forge.ref, "ask_id": asked["id"]}))
    with_worker(lambda: cancel(person, again["id"]))
    forge.new_issue()
    with_worker(lambda: person.post("mirrors", {"ref": forge.ref, "ask_id": asked["id"]}))
    assert (wrong, ["Go ahead" in body for body in forge.bodies]) == ([], [True])


def test_a_worker_that_has_set_out_posts_nothing(api, on_linear, user, agent):
    mirror_id = ask(api(agent), ref=on_linear.ref)["mirror"]["id"]
    with ThreadPoolExecutor() as pool, on_linear.fake.inject(faults.hang()) as looking_up:
        pool.submit(run_held)
        assert looking_up.reached.wait(20)
        assert cancel(api(user), mirror_id)["state"] == "cancelled"
    assert (Mirror.objects.get().state, on_linear.fake.log.count(on_linear.is_write)) == ("cancelled", 0)


def test_a_comment_that_is_already_gone_is_no_error(api, tenant, forge, user, agent, no_waiting):
    mirror_id = ask(api(agent), ref=forge.ref)["mirror"]["id"]
    sweep(tenant)
    forge.comments.clear()
    cancel(api(user), mirror_id)
    assert (sweep(tenant).state, Mirror.objects.get().due_at) == ("cancelled", None)


def test_a_comment_that_the_forge_keeps_is_not_called_deleted(api, tenant, on_linear, user, agent, no_waiting):
    mirror_id = ask(api(agent), ref=on_linear.ref)["mirror"]["id"]
    sweep(tenant)
    on_linear.issue.archive()
    cancel(api(user), mirror_id)
    on_linear.set_mode("off")
    kept = sweep(tenant)
    assert (kept.state, "archived" in kept.error, bool(kept.url), bool(kept.stuck_since)) == ("refused", *[True] * 3)
    on_linear.issue.restore()
    api(user).post(f"mirrors/{mirror_id}/retry")
    assert (sweep(tenant).state, on_linear.comments) == ("cancelled", [])


def test_a_late_comment_that_cannot_be_deleted_is_reported(
    api, tenant, on_linear, user, agent, time_machine, no_waiting
):
    late = []
    on_linear.fake.inject(lambda call: late.append(call.answer), when=on_linear.is_post)
    mirror_id = ask(api(agent), ref=on_linear.ref)["mirror"]["id"]
    sweep(tenant)
    cancel(api(user), mirror_id)
    assert [when_next_due(tenant, time_machine).state for _ in range(2)] == ["pending", "cancelled"]
    late[0]()
    on_linear.issue.archive()
    assert when_next_due(tenant, time_machine).state == "refused"


def test_a_repeat_of_a_cancelled_request_publishes_nothing(api, tools, on_github, user, agent):
    message_ids = [api(agent).post("channels/mira/messages", {"text": "Private"})["id"]]
    with_worker(lambda: tools(agent).call("forge_mirror_messages", ref=on_github.ref, message_ids=message_ids))
    mirror_id = Mirror.objects.get().pk
    with_worker(lambda: cancel(api(user), mirror_id))
    assert "was cancelled" in tools(agent).refused("forge_mirror_messages", ref=on_github.ref, message_ids=message_ids)
    assert (run_held(), on_github.comments) == ([], [])


def test_who_may_cancel(api, tenant, on_github, tenant_admin, user, agent):
    member, granted, reader = (UserFactory(tenant=tenant) for _ in range(3))
    peer = AgentFactory(owner=user)
    ChannelFactory(creator=user, name="core", open=True, members=[user, agent, peer, member, granted])
    grant(granted, "acme/api", "write"), grant(reader, "acme/api", "write")
    outcomes = [
        cancel(api(each), ask(api(agent), {"text": f"{each}?"}, ref=on_github.ref, channel="core")["mirror"]["id"])
        for each in (agent, user, tenant_admin, granted, peer, member, reader)
    ]
    assert [each.get("state") or each["code"] for each in outcomes] == ["cancelled"] * 4 + ["permission_denied"] * 3
