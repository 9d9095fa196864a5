"""The order of Fleet's rows and of the sidebar's tree."""

import re
from datetime import timedelta

import pytest

from boards.tasks import mark_dormant_agents
from compass.accounts import status
from compass.core.tenancy import tenant_scope
from tests.factories import AgentFactory, write_board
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
