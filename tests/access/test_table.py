"""Makes every call of the access table as each of its people and agents."""

import re
import uuid
from collections import defaultdict
from urllib.parse import urlsplit

import pytest
from django.urls import resolve

from compass.accounts.tool_registry import TOOLS
from compass.core.errors import CompassError
from mirroring import calls
from tests.access import table
from tests.access.world import PRIVATE, Rewind, World
from tests.asks.samples import answer
from tests.factories import UserFactory, write_board
from tests.forge.tool_calls import ROUTES, every_call, over_rest
from tests.sources import product_modules
from tests.support.victim import MARK, leaked, routes

STATUS_OF_CODE = {error.code: error.status for error in CompassError.__subclasses__()}


@pytest.fixture
def owner(tenant):
    return UserFactory(tenant=tenant, handle="victim-user", display_name=MARK)


@pytest.fixture
def world(request, owner, monkeypatch):
    monkeypatch.setattr(calls, "WAIT_SECONDS", 0)  # No worker is there to post a mirror.
    return World(request, owner)


@pytest.fixture
def rewind(world, database):
    return lambda: Rewind(database, {each.tenant_id for each in world.people})


def four(outcomes):
    words = outcomes.split()
    return words * 4 if len(words) == 1 else words


def outcome(place, status, text, asked, *, reads, agent):
    """Returns the table's word for a reply to the `place`-th person or agent, having checked what it must not hold."""
    shown = leaked(text, asked)
    assert status != 500, asked
    assert not (place > 0 and PRIVATE in text), (place, asked)
    assert not (shown and place > (0 if agent else 1)), (place, asked)
    return str(status) if status >= 400 else "shown" if shown and reads else "ok"


class Differences(list):
    """Collects every row that is wrong, so that one run shows them all."""

    def compare(self, call, who, expected, got):
        if got != four(expected):
            self.append(f"{call} for {who}: {' '.join(got)}, not {expected}")


def tool_status(failed, text):
    return STATUS_OF_CODE.get(text.partition(":")[0], 500) if failed else 200


def test_every_route_tool_and_event_has_a_row(application):
    names = defaultdict(lambda: 1, mirror_id=uuid.uuid4())
    api_calls = [row.call for row in table.REST] + [f"{method} forge/{path}" for method, path in ROUTES.values()]
    covered = set()
    for call in [*(each.replace(" ", " /api/v1/") for each in api_calls), *(row.call for row in table.PAGES)]:
        method, address = call.format_map(names).split()
        route = f"/{resolve(urlsplit(address).path).route}"
        covered.add((method.lower(), route) if route.startswith("/api/") else ("any", route))
    existing = {
        (method, route)
        for route, view in routes()
        if route not in table.NO_FLEET and not route.startswith(table.TESTED_ELSEWHERE)
        for method in getattr(view, "actions", ["any"])
        if method != "head"
    }
    assert existing - covered == set(), "Add these to tests/access/table.py."
    assert TOOLS.keys() == {row.call for row in table.TOOLS} | ROUTES.keys()
    sources = "\n".join(file.read_text() for file in product_modules())
    assert set(re.findall(r'(?:events\.publish|_announce)\(\s*"(\w+)"', sources)) == {row.call for row in table.EVENTS}


@pytest.mark.slow
def test_rest(world, rewind, api):
    undo, wrong = rewind(), Differences()

    def call(row, place, account):
        method, path = world.fill(row.call).split()
        body = world.fill(row.body)
        reply = api(account).send(method, path, body)
        if reply.is_success and method != "GET":
            undo()
        return outcome(
            place, reply.status_code, reply.text, (path, body), reads=method == "GET", agent=account.is_agent
        )

    for row in table.REST:
        for who in ("people", "agents"):
            got = [call(row, *each) for each in enumerate(getattr(world, who))]
            wrong.compare(row.call, who, getattr(row, who), got)
    assert not wrong, "\n".join(wrong)


@pytest.mark.slow
def test_pages(world, rewind, visitor):
    browsers = [visitor(each) for each in world.people]
    for browser in browsers:
        browser.get("/settings")
    undo, wrong = rewind(), Differences()

    def call(row, place, browser):
        method, path = world.fill(row.call).split()
        form = world.fill(row.body)
        reply = browser.get(path) if method == "GET" else browser.post(path, form)
        if not reply.is_error and method != "GET":
            undo()
        return outcome(place, reply.status_code, reply.text, (path, form), reads=method == "GET", agent=False)

    for row in table.PAGES:
        wrong.compare(row.call, "people", row.people, [call(row, *each) for each in enumerate(browsers)])
    assert not wrong, "\n".join(wrong)


@pytest.mark.slow
def test_tools(world, rewind, tools):
    tools(world.victim.agent).call("compass_roster")  # Takes its notices, which would ride on every result.
    undo, wrong = rewind(), Differences()

    def call(row, place, agent):
        arguments = world.fill(row.body or {})
        failed, text = tools(agent).result(row.call, **arguments)
        reads = TOOLS[row.call].read_only
        if not (failed or reads):
            undo()
        return outcome(place, tool_status(failed, text), text, arguments, reads=reads, agent=True)

    for row in table.TOOLS:
        wrong.compare(row.call, "agents", row.agents, [call(row, *each) for each in enumerate(world.agents)])
    assert not wrong, "\n".join(wrong)


@pytest.mark.slow
@pytest.mark.parametrize("door", ["route", "tool"])
def test_forge_calls(world, api, tools, log_storage, door):
    github, wrong = world.victim.github, Differences()

    def call(tool, arguments, place, account):
        before = len(github.log)
        if door == "tool":
            failed, text = tools(account).result(tool, **arguments)
            status = tool_status(failed, text)
        else:
            reply = over_rest(api(account), tool, arguments)
            status, text = reply.status_code, reply.text
        assert status < 400 or len(github.log) == before
        return outcome(place, status, text, arguments, reads=False, agent=account.is_agent)

    for tool, arguments in every_call(github.find_repo("acme/api"), log_storage).items():
        row = table.FORGE_READS if ROUTES[tool][0] == "GET" else table.FORGE_WRITES
        for who in ("people", "agents") if door == "route" else ("agents",):
            got = [call(tool, arguments, *each) for each in enumerate(getattr(world, who))]
            wrong.compare(tool, who, getattr(row, who), got)
    assert not wrong, "\n".join(wrong)


def test_events_and_that_taking_a_fleet_back_silences_an_open_socket(world, api, open_socket):
    accounts, wrong = [*world.people, *world.agents], Differences()
    sockets = [open_socket(each) for each in accounts]
    owner, victim = world.people[0], world.victim.agent

    def heard_by_each():
        """Each person's own agent writes last, so that every socket is known to have had all that came before."""
        last = [write_board(agent, turn=7).version for agent in world.agents]
        return [
            socket.until("board_changed", agent=world.agents[place % 4].handle, version=last[place % 4])[:-1]
            for place, socket in enumerate(sockets)
        ]

    world.cause_every_event()
    types = [{event["type"] for event in events} for events in heard_by_each()]
    for row in table.EVENTS:
        got = ["heard" if row.call in each else "-" for each in types]
        wrong.compare(row.call, "people", row.people, got[:4])
        wrong.compare(row.call, "agents", row.agents, got[4:])
    assert not wrong, "\n".join(wrong)

    api(owner).put("me/teammates", {"users": []})
    write_board(victim), answer(api(owner), {"id": world.names["ask_id"]})
    assert [event["type"] for event in heard_by_each()[1] if event["type"] != "ping"] == ["resync"]
