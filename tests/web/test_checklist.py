import re
from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from compass.inbox.models import Destination
from compass.web.views import checklist
from tests.factories import AgentFactory, UserFactory, write_board
from tests.forge.factories import connect, grant, subscribe


def steps(person):
    """Each step on the inbox, and whether it is ticked."""
    rows = re.findall(r'id="step-(\w+)">(.*?)<p>', person.get("/").text, re.DOTALL)
    return {name: "to do" not in icon for name, icon in rows}


def links(person):
    return re.findall(r'<p><a href="([^"]+)"', person.get("/").text.partition('id="checklist"')[2])


def test_an_admins_checklist_ticks_itself_and_stays_away_once_done(api, visitor, tenant, tenant_admin):
    person = visitor(tenant_admin)
    agent = AgentFactory(owner=tenant_admin)
    assert steps(person) == {"agent": False, "forge": False, "notifications": False, "people": False}
    assert [person.get(link).status_code for link in links(person)] == [200] * 4
    api(agent).get("me"), connect(tenant, "github", secret="token"), UserFactory(tenant=tenant)
    assert steps(person) == {"agent": True, "forge": False, "notifications": False, "people": True}
    assert (links(person)[1], person.get(links(person)[1]).status_code) == ("/settings/repositories", 200)
    subscribe(tenant, "acme/api")
    assert steps(person)["forge"]
    Destination.objects.create(user=tenant_admin)
    assert steps(person) == {}
    Destination.objects.all().delete()
    assert steps(person) == {}


def test_a_member_gets_only_steps_that_are_open_to_them_and_can_put_them_away(visitor, tenant, user, tenant_admin):
    person = visitor(user)
    assert steps(person) == {"agent": False, "notifications": False, "teammates": False}
    connect(tenant, "github", secret="token"), subscribe(tenant, "acme/api")
    assert not steps(person)["forge"]
    assert [person.get(link).status_code for link in links(person)] == [200] * 4
    grant(user), person.post("/do/teammates", {"users": "root"})
    assert steps(person) == {"agent": False, "forge": True, "notifications": False, "teammates": True}
    person.post("/do/inbox/put-checklist-away")
    assert (steps(visitor(user)), len(steps(visitor(tenant_admin)))) == ({}, 4)


def test_a_busy_inbox_does_not_read_the_checklist(visitor, user, agent, monkeypatch):
    write_board(agent, halt={"kind": "blocked", "reason": "stuck"})
    monkeypatch.delattr(checklist, "context")
    assert "stuck" in visitor(user).get("/").text


def test_an_upgrade_closes_the_checklist_of_whoever_has_a_working_agent(api, visitor, user, agent, tenant_admin):
    api(agent).get("me")
    migration = import_module("compass.inbox.migrations.0004_browsers_and_checklist")
    migration.close_checklists(apps, SimpleNamespace(connection=connection))
    assert (steps(visitor(user)), len(steps(visitor(tenant_admin)))) == ({}, 4)
