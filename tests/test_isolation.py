"""Calls every route and tool as another tenant and as another owner, and finds nothing of the first.

Routes, tools and admin pages are taken from their tables, so a new one is covered without being named here.
A new path parameter or required field needs a value in tests/support/victim.py.
What the owner and a teammate may do is in tests/access/table.py, where each new one needs a row.
"""

import itertools
import re
from dataclasses import dataclass

import pytest
from django.contrib import admin

from tests.factories import AgentFactory, UserFactory, write_board
from tests.forge.tool_calls import every_call, over_rest
from tests.support import tasks
from tests.support.victim import MARK, Victim, leaked, routes, snapshot

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
BODIES = {"/api/v1/notices/wait": {"seconds": 0}}
_PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")


@dataclass
class Outsider:
    user: object
    agent: object


@pytest.fixture
def victim_user(tenant):
    return UserFactory(tenant=tenant, handle="victim-user", display_name=MARK)


@pytest.fixture
def victim(request, victim_user):
    return Victim(request, victim_user)


@pytest.fixture(params=["another tenant", "another owner"])
def outsider(request, tenant, new_tenant):
    apart = request.param == "another tenant"
    user = UserFactory(tenant=new_tenant() if apart else tenant, admin=apart)
    return Outsider(user, AgentFactory(owner=user))


def addresses(route, victim):
    """The route with each of its parameters naming the victim's things. An unknown parameter fails the test."""
    for values in itertools.product(*(victim.names[name] for name in _PARAMETER.findall(route))):
        yield _PARAMETER.sub(lambda _, filling=iter(values): str(next(filling)), route)  # noqa: B008


@pytest.mark.slow
def test_no_route_shows_or_changes_anything(victim, outsider, api, visitor):
    person = visitor(outsider.user)
    person.get("/fleet")
    before = snapshot(victim)
    walked = [route for route, _ in routes() if not route.startswith(("/admin/", "/sign-out", "/webhooks/"))]
    assert {"/api/v1/boards/<str:handle>", "/agents/<str:handle>"} <= set(walked)
    for route in walked:
        clients = [api(outsider.user), api(outsider.agent)] if route.startswith("/api/") else [person]
        for address, client, method in itertools.product(addresses(route, victim), clients, METHODS):
            headers = {"X-CSRFToken": person.cookies["compass_csrf"]}
            response = client.request(method, address, headers=headers, json=BODIES.get(route))
            assert response.status_code != 500, (method, address)
            assert not leaked(response.text, address), (method, address)
            if address != route and route.startswith("/api/") and "harness" not in route:
                assert response.is_error, (method, address)
    assert snapshot(victim) == before
    assert "compass.inbox.tasks.send_test" not in [name for name, _, _ in tasks.take()]


def test_a_hidden_agent_is_refused_exactly_like_a_missing_one(victim, outsider, api):
    for method, path, body in [
        ("GET", "boards/NAME", None),
        ("GET", "boards?agent=NAME", None),
        ("GET", "roster?agent=NAME", None),
        ("GET", "history?agent=NAME", None),
        ("PATCH", "agents/NAME", {"retired": True}),
        ("POST", "agents/NAME/token", None),
        ("POST", "agents/NAME/hand-over", {"to": outsider.agent.handle}),
        ("POST", f"agents/{outsider.agent}/hand-over", {"to": "NAME"}),
        ("POST", "agents", {"handle": "child", "parent": "NAME"}),
    ]:
        hidden, missing = (
            str(api(outsider.user).refused(method, path.replace("NAME", name), body and _named(body, name)))
            for name in (victim.agent.handle, "missing")
        )
        assert hidden.replace(victim.agent.handle, "missing") == missing
        assert "not_found" in hidden


def _named(body, name):
    return {field: name if value == "NAME" else value for field, value in body.items()}


def test_no_search_finds_anything(victim, outsider, api):
    for filters in ({"query": MARK}, {"ref": victim.ref}, {"halt": "blocked"}, {"waiting_on": "operator"}):
        assert api(victim.user).get("boards", **filters)["results"]
        assert api(outsider.user).get("boards", **filters)["results"] == []


@pytest.mark.slow
def test_no_tool_shows_or_changes_anything(victim, outsider, tools):
    client, before = tools(outsider.agent), snapshot(victim)
    for tool in tools(victim.agent).listed():
        schema = tool["inputSchema"]
        required = {name: victim.arguments[name] for name in schema.get("required", ())}
        optional = [{name: victim.arguments[name]} for name in schema["properties"] if name in victim.arguments]
        for extra in [{}, *optional]:
            _, text = client.result(tool["name"], **required | extra)
            assert not leaked(text, required | extra), (tool["name"], extra)
            assert not text.startswith("internal")
    assert snapshot(victim) == before
    assert len(victim.github.log) == 0


@pytest.mark.slow
def test_no_forge_route_reaches_the_victims_forge(victim, outsider, api, log_storage):
    git = {"protocol": "http", "host": victim.github.url.removeprefix("http://"), "path": "acme/api.git"}
    calls = every_call(victim.github.find_repo("acme/api"), log_storage)
    for client in (api(outsider.user), api(outsider.agent)):
        responses = [over_rest(client, tool, arguments) for tool, arguments in calls.items()]
        for response in [*responses, client.send("POST", "forge/git-credentials", body=git)]:
            assert response.status_code in (403, 404, 422), response.text
    assert len(victim.github.log) == 0


def test_no_event_arrives(request, victim_user, outsider, open_socket):
    sockets = [open_socket(outsider.user), open_socket(outsider.agent)]
    own = open_socket(victim_user)
    victim = Victim(request, victim_user)
    write_board(victim.agent, turn=999)
    types = {event["type"] for event in own.until("board_changed", version=victim.version + 1)}
    assert types >= Victim.EVENTS
    write_board(outsider.agent)
    for socket in sockets:
        heard = socket.until("board_changed")
        assert {event.get("agent") for event in heard if event["type"] != "ping"} == {outsider.agent.handle}


@pytest.mark.slow
def test_no_admin_page_shows_anything(victim, new_tenant, visitor):
    own, other = visitor(victim.admin), visitor(UserFactory(tenant=new_tenant(), admin=True))
    assert "victim" in own.get("/admin/").text
    assert not leaked(other.get("/admin/").text, "")
    for model, model_admin in admin.site._registry.items():
        base = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        assert own.get(base).status_code == 200
        pages = [base, f"{base}add/", f"{base}?q=v"]
        pages += [
            f"/admin/autocomplete/?app_label={model._meta.app_label}&model_name={model._meta.model_name}&field_name={name}"
            for name in model_admin.autocomplete_fields
        ]
        for key in model.objects.values_list("pk", flat=True)[:3]:
            assert own.get(f"{base}{key}/change/").status_code in (200, 302)
            assert other.get(f"{base}{key}/change/").status_code != 200
            pages += [f"{base}{key}/history/", f"{base}{key}/delete/"]
        for page in pages:
            response = other.get(page)
            assert response.status_code != 500, page
            assert not leaked(response.text, ""), page
