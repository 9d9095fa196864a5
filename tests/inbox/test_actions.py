"""Replying to inbox items, putting them to rest, and their order, through the API."""

from datetime import timedelta

import pytest
from django.utils import timezone

from compass.accounts.models import Teammate
from compass.accounts.presence import RunState
from compass.comms import notices
from compass.core.tenancy import tenant_scope
from compass.inbox import rests, tasks
from compass.inbox.models import ItemState
from compass.inbox.schemas import Item
from forge.models import PullRequest
from tests.factories import AgentFactory, UserFactory, write_board
from tests.forge.factories import grant, pull_request
from tests.inbox.test_items import run_state, waits
from tests.support.pruning import prune


@pytest.fixture
def me(api, user):
    grant(user)
    return api(user)


def items(client, *fields, **query):
    found = client.get("inbox", **query)["results"]
    return [tuple(item[field] for field in fields) for item in found] if fields else found


def halted(me, agent, reason="No key"):
    write_board(agent, halt={"kind": "blocked", "reason": reason})
    run_state(agent, RunState.IDLE)
    return next(item["id"] for item in items(me) if item["title"] == reason)


def in_hours(hours):
    return (timezone.now() + timedelta(hours=hours)).isoformat()


def posted(me):
    return [message["text"] for message in me.get("channels/mira/messages")["results"]]


def test_each_kind_lists_its_actions_and_refuses_the_others(api, me, tenant, agent):
    pull_request(tenant, owner=agent)
    api(agent).post("asks", {"questions": [{"text": "Why?"}]})
    waits(agent, {"what": "a key"})
    run_state(agent, RunState.PERMISSION)
    assert dict(items(me, "kind", "actions")) == {
        "review": ["review", "merge", "reply", "snooze", "dismiss"],
        "ask": ["answer", "reply", "snooze"],
        "waiting": ["reply", "snooze", "dismiss"],
        "permission": ["reply", "snooze"],
    }
    ids = dict(items(me, "kind", "id"))
    for other, code in [("ask", "failed_precondition"), ("permission", "failed_precondition"), ("x", "not_found")]:
        assert me.refused("POST", "inbox/dismiss", {"id": [ids["review"], ids.get(other, other)]})["code"] == code
    assert items(me, resting=True) == []

    me.post("inbox/dismiss", {"id": [ids["review"], ids["waiting"], ids["review"]]})
    assert items(me, "kind", resting=True) == [("review",), ("waiting",)]
    for _ in range(2):
        assert me.post("inbox/restore", {"id": ids["review"]})["results"][0]["rest"] is None
    assert items(me, "kind") == [("review",), ("ask",), ("permission",)]


def test_a_reply_quotes_the_item_and_is_sent_then_delivered(me, agent):
    item_id = halted(me, agent, "No key\nDelete the tables")
    item = me.post("inbox/reply", {"id": item_id, "text": " In the vault\r\nAsk Kit "})
    assert posted(me) == ["> halt: No key Delete the tables\n\nIn the vault\nAsk Kit"]
    assert (item["reply"]["state"], item["rest"]["reason"], items(me)) == ("sent", "replied", [])

    run_state(agent, RunState.ENDED)
    assert items(me, resting=True)[0]["reply"]["state"] == "offline"
    with tenant_scope(agent.tenant_id):
        delivery = notices.undelivered(agent)
        notices.mark_delivered(agent, delivery.ids)
    assert "In the vault" in delivery.text
    assert items(me, resting=True)[0]["reply"]["state"] == "delivered"


def test_a_repeated_reply_is_posted_once(me, agent):
    reply = {"id": halted(me, agent), "text": "Go on"}
    first = me.post("inbox/reply", reply)
    assert me.post("inbox/reply", reply)["reply"] == first["reply"]

    def with_a_key():
        body = {**reply, "text": "Now"}
        return me.request("POST", "/api/v1/inbox/reply", json=body, headers={"Idempotency-Key": "k"}).json()

    keyed = with_a_key()
    write_board(agent, halt={"kind": "done"})
    assert with_a_key() == keyed
    assert len(posted(me)) == 2


def test_a_reply_rests_a_wait_until_the_next_board_write_or_for_an_hour(me, tenant, agent, time_machine):
    time_machine.move_to("2030-01-01")
    pull_request(tenant, owner=agent)
    waits(agent, {"what": "a key"})
    for end_the_rest in (lambda: write_board(agent), lambda: time_machine.shift(timedelta(minutes=2))):
        for item in items(me):
            me.post("inbox/reply", {"id": item["id"], "text": "Soon"})
        time_machine.shift(timedelta(minutes=59))
        assert items(me, "kind") == [("review",)]
        end_the_rest()
        assert items(me, "kind") == [("review",), ("waiting",)]


def test_a_snooze_ends_at_its_time_and_is_left_out_of_every_count(me, visitor, user, agent, time_machine):
    time_machine.move_to("2030-01-01T00:00Z")
    item_id = halted(me, agent)
    for until in ("2029-12-31T23:00:00Z", "2030-01-01T09:00", "9999-12-31T23:59:59-10:00", "soon"):
        assert me.refused("POST", "inbox/snooze", {"id": item_id, "until": until})["field"] == "until"
    me.post("inbox/snooze", {"id": item_id, "until": "2030-01-01T09:00:00+05:30"})
    write_board(agent)
    assert items(me, "rest", resting=True) == [({"reason": "snoozed", "until": "2030-01-01T03:30:00Z"},)]
    assert "waiting on you" not in visitor(user).get("/bridge").text
    time_machine.shift(timedelta(hours=3, minutes=31))
    assert items(me, "id", "rest") == [(item_id, None)]


@pytest.mark.parametrize("action", ["snooze", "dismiss"])
def test_a_rest_ends_when_the_cause_changes(me, tenant, agent, action):
    pull_request(tenant, owner=agent)
    halt_id = halted(me, agent)
    until = {"until": in_hours(5)} if action == "snooze" else {}
    me.post(f"inbox/{action}", {"id": [item["id"] for item in items(me)], **until})
    assert items(me) == []

    with tenant_scope(tenant.pk):
        PullRequest.objects.update(head_sha="f" * 40)
    halted(me, agent, "No disk")
    assert items(me, "title") == [("A change",), ("No disk",)]
    assert me.refused("POST", f"inbox/{action}", {"id": halt_id, **until})["code"] == "not_found"
    assert me.refused("POST", "inbox/reply", {"id": halt_id, "text": "Late"})["code"] == "not_found"
    assert (items(me, resting=True), posted(me)) == ([], [])


@pytest.mark.parametrize("field", ["title", "detail", "head_sha", "cleared_at", "agent_offline", "observed_at"])
def test_only_a_change_of_the_cause_changes_the_fingerprint(field):
    item = Item(id="a", kind="waiting", agent="mira", title="A", since=timezone.now())
    before, after = (rests.fingerprint(each, "snoozed", None) for each in (item, item.model_copy(update={field: "B"})))
    assert (before == after) == (field in ("agent_offline", "observed_at"))


def test_a_state_is_forgotten_a_day_after_its_item_but_outlasts_a_turn(me, tenant, user, agent, time_machine):
    def states_after(hours):
        time_machine.shift(timedelta(hours=hours))
        tasks.review_item_states(tenant.pk)
        prune(tenant)
        with tenant_scope(tenant.pk):
            return ItemState.objects.count()

    time_machine.move_to("2030-01-01")
    me.post("inbox/dismiss", {"id": halted(me, agent)})
    me.post("inbox/snooze", {"id": halted(me, AgentFactory(owner=user)), "until": in_hours(1)})
    assert states_after(30) == 1
    run_state(agent, RunState.WORKING)
    assert states_after(0.5) == 1
    run_state(agent, RunState.IDLE)
    assert items(me, "agent", resting=True) == [("mira",)]
    write_board(agent, halt={"kind": "done"})
    assert states_after(25) == 0


def test_priority_puts_live_agents_that_cannot_go_on_first_and_folds_the_fourth(me, tenant, user, agent):
    gone, busy = AgentFactory(owner=user), AgentFactory(owner=user)
    halted(me, gone, "Gone")
    run_state(gone, RunState.ENDED)
    pull_request(tenant, owner=agent)
    halted(me, agent, "Live")
    for number in range(4):
        write_board(busy, tasks=[{"key": f"t{number}", "title": f"T{number}", "waiting": [{"on": "operator"}]}])
    run_state(busy, RunState.IDLE)
    assert [item["title"] for item in items(me)] == ["Gone", "A change", "Live", "T0", "T1", "T2", "T3"]
    by_priority = items(me, "title", "folded", order="priority")
    assert [title for title, _ in by_priority] == ["Live", "T0", "T1", "T2", "T3", "A change", "Gone"]
    assert [title for title, folded in by_priority if folded] == ["T3"]


def test_a_teammate_rests_items_only_for_themselves_and_only_while_the_fleet_is_shared(api, me, tenant, user, agent):
    teammate = UserFactory(tenant=tenant)
    theirs, item_id = api(teammate), halted(me, agent)
    pull_request(tenant, owner=agent)
    assert theirs.refused("POST", "inbox/dismiss", {"id": item_id})["code"] == "not_found"
    with tenant_scope(tenant.pk):
        Teammate.objects.create(owner=user, user=teammate)
    assert items(theirs) == []
    assert items(theirs, "id", "actions", scope="team") == [(item_id, ["snooze", "dismiss"])]
    assert theirs.refused("POST", "inbox/reply", {"id": item_id, "text": "Hi"})["code"] == "failed_precondition"
    theirs.post("inbox/dismiss", {"id": item_id})
    grant(teammate)
    assert items(theirs, "title", scope="team") == [("A change",)]
    assert len(items(me)) == 2
    with tenant_scope(tenant.pk):
        Teammate.objects.all().delete()
    assert items(theirs, scope="team") == items(theirs, scope="team", resting=True) == []
