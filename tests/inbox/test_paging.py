from datetime import timedelta
from unittest import mock

import pytest

from boards import summaries
from compass.core.tenancy import tenant_scope
from compass.inbox import selectors
from compass.inbox.items.scope import Window
from compass.inbox.schemas import Kind
from compass.ops.demo import play
from tests.asks.samples import answer, ask
from tests.factories import AgentFactory, UserFactory, write_board
from tests.forge.factories import grant, pull_request


@pytest.mark.parametrize("order", ["wait", "priority"])
def test_pages_give_each_item_once_although_earlier_ones_are_settled(api, tenant, user, agent, order):
    grant(user)
    pull_request(tenant, owner=agent)
    asks = [ask(api(agent), {"text": f"Question {number}?"}) for number in range(4)]
    whole = [item["id"] for item in api(user).get("inbox", order=order)["results"]]

    first = api(user).get("inbox", order=order, limit=2)
    answer(api(user), asks[0])
    rest = api(user).get("inbox", order=order, limit=3, cursor=first["next"])

    assert [item["id"] for item in first["results"] + rest["results"]] == whole
    assert (len(whole), rest["next"]) == (5, None)


def walk(client, **query):
    page = client.get("inbox", **query)
    return page["results"] + (walk(client, **query | {"cursor": page["next"]}) if page["next"] else [])


def alone(user):
    """The items, and each of them as it is found in a window that holds nothing but its own moment."""
    with tenant_scope(user.tenant_id):
        whole = selectors.own_items(user)
        moments = dict.fromkeys(item.since for item in whole)
        return whole, [item for at in moments for item in selectors.own_items(user, window=Window(at, at))]


@pytest.mark.slow
def test_every_kind_of_item_is_the_same_on_a_page_as_in_the_whole_inbox(api, user, time_machine):
    with tenant_scope(user.tenant_id):
        play.set_up(user)
    time_machine.move_to(timedelta(0), tick=False)

    whole, one_by_one = alone(user)

    assert one_by_one == whole
    assert {item.kind for item in whole} == set(Kind)
    assert walk(api(user), limit=2) == api(user).get("inbox")["results"]


def test_a_wait_or_a_halt_gets_no_item_where_its_cause_is_on_another_page(api, tenant, user, agent, time_machine):
    grant(user)
    pull_request(tenant, owner=AgentFactory(owner=user))
    ask(api(agent), {"text": "Which way?"})
    time_machine.move_to(timedelta(minutes=6))
    wait = {"on": "operator", "ref": "acme/api#7", "blocks": ["acme/api#8"]}
    write_board(agent, tasks=[{"key": "a", "title": "A", "waiting": [wait]}], halt={"kind": "awaiting_user"})

    whole, one_by_one = alone(user)
    with tenant_scope(tenant.pk):
        later = selectors.own_items(user, window=Window(whole[-1].since + timedelta(seconds=1)))

    assert [(item.kind, item.blocks) for item in whole] == [("review", ["acme/api#8"]), ("ask", [])]
    assert (one_by_one, later) == (whole, [])


def test_a_page_knows_that_a_pull_requests_owner_is_present_although_it_has_no_grant(api, tenant, user, time_machine):
    owner, helper = AgentFactory(owner=user), AgentFactory(owner=user)
    grant(helper)
    row = pull_request(tenant, gate="conflicts", owner=owner)
    api(helper).patch("boards/me", {"tasks": [{"key": "a", "title": "A", "refs": [row.ref]}]})
    time_machine.move_to(timedelta(hours=2))

    def kinds():
        with tenant_scope(tenant.pk):
            return [[item.kind for item in selectors.own_items(user, window=each)] for each in (None, Window())]

    assert kinds() == [["unattended"], ["unattended"]]
    api(owner).get("boards/me")
    assert kinds() == [[], []]


def test_two_pull_requests_from_one_branch_block_the_same_on_any_page(tenant, user, agent):
    grant(user)
    pull_request(tenant, "acme/api#1")
    pull_request(tenant, "acme/api#2", owner=agent, head_branch="shared")
    pull_request(tenant, "acme/api#3", owner=agent, head_branch="shared", base_branch="change-1")
    pull_request(tenant, "acme/api#4", base_branch="shared")

    whole, one_by_one = alone(user)

    assert [item.blocks for item in whole] == [["acme/api#4"], ["acme/api#4"]]
    assert one_by_one == whole


def test_a_page_reads_only_its_own_agents_and_looks_past_the_pull_requests_of_others(api, tenant, user):
    stranger = UserFactory(tenant=tenant)
    grant(user), grant(stranger)
    for number in range(1, 21):
        owner = AgentFactory(owner=user if number > 4 else stranger, handle=f"agent{number}")
        pull_request(tenant, f"acme/api#{number}", owner=owner)

    with mock.patch.object(summaries, "fleet", side_effect=AssertionError("It read the whole fleet.")):
        first = api(user).get("inbox", limit=2)

    assert [item["agent"] for item in first["results"]] == ["agent5", "agent6"]
    assert walk(api(user), limit=2) == api(user).get("inbox")["results"]
