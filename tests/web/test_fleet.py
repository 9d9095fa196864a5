"""Fleet's order, filters and actions, and the sidebar's tree."""

import re
from datetime import timedelta

import pytest

from boards.tasks import mark_dormant_agents
from compass.accounts import status
from compass.core.tenancy import tenant_scope
from tests.factories import AgentFactory, ChannelFactory, UserFactory, write_board
from tests.support.tasks import run


def rows(page):
    return "".join(re.findall(r'id="row-(\w+)"', page.text))


def tree(page):
    return re.findall(r'id="tree-(\w+)" data-depth="(\d)"', page.text)


@pytest.fixture
def fleet(user, time_machine):
    time_machine.move_to("2030-01-01", tick=False)
    _, b, c = (AgentFactory(owner=user, handle=handle) for handle in "abc")
    d = AgentFactory(owner=user, handle="d", parent="a")
    write_board(d, tasks=[{"key": key, "title": key} for key in "12"], halt={"kind": "done"})
    time_machine.shift(60)
    write_board(c, halt={"kind": "blocked"})
    time_machine.shift(60)
    write_board(b, tasks=[{"key": "1", "title": "1"}])
    with tenant_scope(user.tenant_id):
        status.seen(b)


def test_each_column_sorts_what_most_needs_a_look_to_the_top(fleet, visitor, user):
    orders = {"agent": "abcd", "presence": "bacd", "tasks": "dbac", "waiting": "cabd", "halt": "cdab"}
    orders |= {"updated": "bcda", "-updated": "adcb", "Tasks": "dbac", "unknown": "abcd"}
    person = visitor(user)
    assert {sort: rows(person.get("/fleet", sort=sort)) for sort in orders} == orders


def test_the_tree_nests_children_and_leaves_out_the_retired(fleet, visitor, api, user):
    person = visitor(user)
    assert tree(person.get("/")) == [("a", "0"), ("d", "1"), ("b", "0"), ("c", "0")]
    api(user).patch("agents/a", {"retired": True})
    assert tree(person.get("/")) == [("b", "0"), ("c", "0"), ("d", "0")]


def test_dormant_agents_are_left_out_and_counted(fleet, tenant, visitor, user, time_machine):
    time_machine.shift(timedelta(days=4))
    AgentFactory(owner=user, handle="e")
    run(mark_dormant_agents, tenant.pk)
    person = visitor(user)
    assert "4 dormant" in person.get("/").text
    assert (rows(person.get("/fleet")), rows(person.get("/fleet", dormant=1))) == ("e", "abcd")
    assert (rows(person.get("/fleet", all=1)), rows(person.get("/fleet", dormant=1, halt="any"))) == ("abcde", "cd")
    assert "Search 4 dormant agents" in person.get("/fleet", query="1").text

    def in_settings(**address):
        return "".join(re.findall(r'id="agent-(\w+)"', person.get("/settings/agents", **address).text))

    assert (in_settings(), in_settings(old=1), in_settings(agent="@B")) == ("e", "abcde", "b")


def test_a_filter_that_is_half_typed_narrows_the_list_and_is_no_error(fleet, visitor, user, time_machine):
    builder = AgentFactory(owner=user, handle="builder")
    write_board(builder, tasks=[{"key": "1", "title": "Store", "refs": ["acme/api#70"]}])
    time_machine.shift(timedelta(minutes=31))
    with tenant_scope(user.tenant_id):
        status.seen(builder)
    person = visitor(user)
    for address, expected in {
        "agent=@UIL": "builder",
        "agent=a&agent=c,&agent=": "ac",
        "agent=nobody": "",
        "ref=acme/a": "builder",
        "ref=%237": "builder",
        "ref=acme/api%237": "",
        "ref=ENG-": "",
        "halt=any": "cd",
        "halt=Blocked": "c",
        "halt=any&state=active": "d",
        "stale=1": "builder",
    }.items():
        page = person.get(f"/fleet?{address}")
        assert (rows(page), 'role="alert"' in page.text) == (expected, False), address
    assert 'name="agent" value="a, c"' in person.get("/fleet?agent=a&agent=c").text
    assert "halt should be" in person.get("/fleet?halt=sleepy").text


def test_an_action_on_a_selection_changes_all_of_it_or_none(fleet, tenant, visitor, user):
    def parents():
        return dict(user.agents.filter(retired_at=None).values_list("handle", "parent__handle"))

    theirs = AgentFactory(owner=UserFactory(tenant=tenant), handle="theirs")
    ChannelFactory(creator=user, members=[user, theirs])
    person, before = visitor(user), parents()
    assert re.findall(r'aria-label="Select (\w+)"', person.get("/fleet").text) == list("abcd")
    for action, form, refusal in [
        ("retire", {"agents": "a theirs"}, 404),
        ("retire", {"agents": " "}, 400),
        ("parent", {"agents": "b", "parent": ""}, 400),
        ("parent", {"agents": "b", "parent": "theirs"}, 404),
        ("parent", {"agents": "b c a", "parent": "d"}, 400),
    ]:
        assert (person.post(f"/do/fleet/{action}", form).status_code, parents()) == (refusal, before), form
    assert person.post("/do/fleet/parent", {"agents": "a b c", "parent": "c"}).text == "Put 2 agents under @c."
    person.post("/do/fleet/parent", {"agents": "d", "parent": "-"})
    assert parents() == {"a": "c", "b": "c", "c": None, "d": None}
