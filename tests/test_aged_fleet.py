"""No read does more for the old agents beside the live ones. `tests/bench/aged.py` times the same calls."""

from datetime import timedelta
from functools import partial
from pprint import pformat

import pytest
from django.utils import timezone

from boards.models import Attendance
from boards.tasks import clear_waits, mark_dormant_agents, settle_overlaps
from compass.accounts.channels import readers_of_channel
from compass.accounts.selectors import viewers_of_agent
from compass.accounts.tasks import announce_presence_timeouts
from compass.core.tenancy import tenant_scope
from compass.harness.tasks import close_silent_conversations
from compass.inbox.tasks import queue_notifications
from tests.asks.samples import ask
from tests.bench.aged import PAGES, ROUTES, TOOLS
from tests.factories import AgentFactory, ChannelFactory, UserFactory, write_board
from tests.forge.factories import grant, pull_request
from tests.support.aging import age
from tests.support.queries import rows_read
from tests.support.tasks import run

OLD = 600
MOST_ROWS = 380
STATISTICS_TARGET = 200
"""ANALYZE samples 300 times as many rows at random. That must be all, or plans would differ between runs."""
SWEEPS = [
    *(mark_dormant_agents, clear_waits, settle_overlaps),
    *(announce_presence_timeouts, close_silent_conversations, queue_notifications),
]
# The rows that some calls may read besides, by table, for each old agent.
ALLOWED = {
    "channels?limit=20 as an agent": {"accounts_account": 1, "accounts_membership": 1},  # It names the team's members.
    "boards?query=quokka": {"boards_task": 10, "accounts_account": 1},  # Over REST, a search goes on to dormant agents.
    "/search?q=importer": {"comms_topic": 1},
    "/search?q=nothing": {"comms_topic": 1},
    # These go back from the latest entry, and check the agent of each that they meet.
    **{name: {"accounts_account": 0.3} for name in ("history?limit=50", "compass_history", "/history")},
    # These look for the agents that were at work in the period, as the few that have halted were.
    "report?since=2d": {"accounts_account": 1, "boards_historyentry": 1},
    "/report?since=2d": {"accounts_account": 1, "boards_historyentry": 1},
    # To name those in an ask, PostgreSQL rightly prefers one pass through a table of this size.
    **{name: {"accounts_account": 1} for name in ("/", "/ after an absence", "/channels/agent0")},
}


@pytest.mark.slow
def test_no_read_touches_the_rows_that_old_agents_left(
    own_database, api, tools, visitor, conversation, tenant, user, monkeypatch
):
    monkeypatch.setattr("boards.paging.MANY_DORMANT", OLD // 10)
    admin = UserFactory(tenant=tenant, admin=True)
    grant(user, "acme/*")
    team = ChannelFactory(creator=user, name="team", members=[user])
    api(user).post("channels/team/messages", {"text": "Say here what you finish."})
    pull_request(tenant, "acme/api#999999", gate="closed")
    age(user, team, OLD)
    agent = AgentFactory(owner=user, handle="agent0")
    api(user).post("channels/team/members", {"handle": "agent0"})
    write_board(agent, tasks=[{"key": "a", "title": "Rework the importer", "primary_ref": "acme/api#1"}])
    for number in range(1, 6):  # Enough for a page of the inbox to be looked for in a window.
        pull_request(tenant, f"acme/api#{number}", gate="awaiting_review", owner=agent)
    ask(api(agent))
    own_database.execute(f"SET default_statistics_target = {STATISTICS_TARGET}")
    own_database.execute("VACUUM ANALYZE")
    (largest,) = own_database.execute("SELECT max(reltuples) FROM pg_class").fetchone()
    assert largest <= 300 * STATISTICS_TARGET
    person, administrator = visitor(user), visitor(admin)

    def page(who, path):
        who.request("GET", path).raise_for_status()

    def after_an_absence():
        with tenant_scope(tenant.pk):
            Attendance.objects.filter(user=user).update(present_at=timezone.now() - timedelta(days=1))
        assert 'id="missed"' in person.get("/").text

    def audience(function, subject):
        with tenant_scope(tenant.pk):
            assert function(subject, {user.pk, agent.pk, admin.pk}) == {user.pk, agent.pk}

    calls = {
        "patch": lambda: api(agent).patch("boards/me", {"tasks": [{"key": "a", "state": "done"}]}),
        "hook": lambda: conversation(of=agent).send("SessionStart"),
        "board": lambda: api(user).get("boards/agent0"),
        "post": lambda: api(agent).post("channels/team/messages", {"text": "Done."}),
        **{route: partial(api(user).get, route) for route in ROUTES},
        **{f"{route} as an agent": partial(api(agent).get, route) for route in ROUTES if "inbox" not in route},
        **{name: partial(tools(agent).call, name, **arguments) for name, arguments in TOOLS.items()},
        **{path: partial(page, person, path) for path in PAGES},
        **{name: partial(page, administrator, f"/settings/{name}") for name in ("people", "repositories")},
        "/ after an absence": after_an_absence,
        "viewers": partial(audience, viewers_of_agent, agent.pk),
        "readers": partial(audience, readers_of_channel, team.pk),
        **{sweep.name: partial(run, sweep, tenant.pk) for sweep in SWEEPS},
    }
    allowed = {name: ALLOWED.get(name) or ALLOWED.get(name.removesuffix(" as an agent"), {}) for name in calls}
    found = {name: tables for name, call in calls.items() if (tables := much_read(call, **allowed[name]))}
    assert not found, pformat(found)
    assert "accounts_account" in much_read(lambda: api(user).get("roster", limit=5000))


def much_read(call, **allowed):
    with rows_read() as read:
        call()
    return {table: count for table, count in read.items() if count > MOST_ROWS + OLD * allowed.get(table, 0)}
