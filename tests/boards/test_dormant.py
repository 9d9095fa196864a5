import inspect
from datetime import timedelta
from functools import partial

import pytest
from django.db import connection
from django.test import RequestFactory
from django.urls import resolve
from django.utils import timezone

from boards.inputs import RosterQuery, Search
from boards.roster import roster
from boards.search import search
from boards.selectors import board
from boards.tasks import mark_dormant_agents
from compass.accounts.selectors import access_agent
from compass.core.tenancy import tenant_scope
from forge.selectors import grammar
from tests.asks.samples import ask
from tests.factories import AgentFactory, UserFactory, write_board
from tests.forge.factories import grant, pull_request
from tests.support.tasks import run


@pytest.fixture
def days_pass(tenant, time_machine):
    def shift(days):
        time_machine.move_to(timezone.now() + timedelta(days=days))
        run(mark_dormant_agents, tenant.pk)

    return shift


def listed(client, **query):
    return [entry["handle"] + "*" * entry["dormant"] for entry in client.get("roster", **query)["results"]]


def test_three_days_offline_make_an_agent_dormant_until_its_next_call(api, tenant, user, conversation, days_pass):
    grant(user)
    asking, called, hooked, author = (AgentFactory(owner=user, handle=each) for each in ("ask", "call", "hook", "pr"))
    ask(api(asking))
    pull_request(tenant, gate="draft", owner=author)

    days_pass(2.9)
    assert listed(api(user), dormant=True) == []
    days_pass(0.2)
    assert listed(api(user)) == ["ask", "pr", "call*", "hook*", "mira*"]
    assert listed(api(user), dormant=False) == ["ask", "pr"]
    assert listed(api(user), cursor=api(user).get("roster", limit=3)["next"]) == ["hook*", "mira*"]

    api(called).get("me")
    conversation(of=hooked).send("SessionStart")
    assert listed(api(user), dormant=True) == ["mira*"]


def test_a_page_ends_before_many_dormant_agents_unless_it_has_a_limit(api, user, agent, days_pass, monkeypatch):
    monkeypatch.setattr("boards.paging.MANY_DORMANT", 2)
    agents = {handle: AgentFactory(owner=user, handle=handle) for handle in ("live", "a", "z")}
    for each in agents.values():
        write_board(each, tasks=[{"key": "a", "title": "Shard the ledger"}])
    days_pass(4)
    api(agents["live"]).get("me")

    def pages(route, key, **query):
        found = [api(user).get(route, **query)]
        while found[-1]["next"]:
            found.append(api(user).get(route, **query, cursor=found[-1]["next"]))
        return [[entry[key] for entry in page["results"]] for page in found]

    assert pages("roster", "handle") == [["live"], ["a", "mira", "z"]]
    assert pages("roster", "handle", limit=2) == [["live", "a"], ["mira", "z"]]
    assert pages("roster", "handle", limit=1, scope="owner") == [["live"], ["a"], ["mira"], ["z"]]
    assert pages("boards", "agent", query="ledger") == [["live"], ["z", "a"]]
    assert pages("boards", "agent", query="ledger", limit=1) == [["live"], ["z"], ["a"]]
    assert pages("boards", "agent", agent=["a", "live", "z"], limit=2) == [["z", "a"], ["live"]]


def test_a_few_agents_of_many_get_the_same_count_of_what_waits(api, tenant, user, agent):
    grant(user)
    for number in range(6):
        AgentFactory(owner=user, handle=f"other-{number}")
    pull_request(tenant, "acme/api#1", owner=agent)
    pull_request(tenant, "acme/api#2", gate="draft", owner=agent)
    pull_request(tenant, "acme/api#3", gate="awaiting_enqueue")
    write_board(agent, tasks=[{"key": "a", "title": "Shard", "refs": ["acme/api#1", "acme/api#3"]}])

    for limit in (1, 7):
        assert api(user).get("roster", limit=limit)["results"][0]["board"]["waiting_on_operator"] == 2


def test_tools_and_the_inbox_leave_dormant_agents_out_and_can_search_them(api, tools, user, agent, days_pass):
    middle = AgentFactory(owner=user, handle="middle", parent="mira")
    leaf = AgentFactory(owner=user, handle="leaf", parent="middle")
    write_board(middle, tasks=[{"key": "a", "title": "Shard the ledger"}], halt={"kind": "blocked"})
    days_pass(4)
    api(leaf).get("me")

    tree = tools(agent).call("compass_tree", scope="subtree")
    assert ("@leaf" in tree, "- @middle" in tree, "1 dormant" in tree) == (True, False, True)
    assert "- @middle" in tools(agent).call("compass_roster", dormant=True)
    assert "1 dormant" in tools(agent).call("compass_boards", query="ledger")
    assert "Shard" in tools(agent).call("compass_boards", query="ledger", dormant=True)
    assert "Shard" in tools(agent).call("compass_boards", agents=["middle"])
    assert [board["agent"] for board in api(user).get("boards", query="ledger")["results"]] == ["middle"]
    assert api(user).get("inbox")["results"] == []


FILLED = ("accounts_account", "accounts_channel", "accounts_membership", "boards_board", "boards_task")
OLD_AGENTS = """
    WITH agent AS (
        INSERT INTO accounts_account
        SELECT (jsonb_populate_record(model, jsonb_build_object(
            'id', nextval(pg_get_serial_sequence('accounts_account', 'id')), 'handle', 'old-' || number,
            CASE WHEN mod(number, 2) = 0 THEN 'dormant_since' ELSE 'retired_at' END, now()
        ))).* FROM accounts_account model, generate_series(1, 2000) number WHERE id = %(model)s RETURNING *
    ), board AS (
        INSERT INTO boards_board SELECT (jsonb_populate_record(model, jsonb_build_object('agent_id', agent.id))).*
        FROM boards_board model, agent WHERE agent_id = %(model)s
    ), task AS (
        INSERT INTO boards_task (tenant_id, agent_id, key, title, note, state, refs, waiting_on, words)
        SELECT tenant_id, id, 'a', 'Shard', '', 'active', '{}', '{}', 'shard' FROM agent
    ), home AS (
        INSERT INTO accounts_channel (tenant_id, name, open, creator_id, home_of_id, created_at)
        SELECT tenant_id, handle, false, owner_id, id, now() FROM agent RETURNING *
    )
    INSERT INTO accounts_membership (tenant_id, channel_id, account_id)
    SELECT tenant_id, id, unnest(ARRAY[creator_id, home_of_id]) FROM home
"""


def rows_read(tenant, read):
    """The rows that PostgreSQL fetched from the old agents' tables, where they are more than a few agents explain.

    It is made to use indexes, as it would on larger tables. Left alone, it goes by what other tests have left behind.
    """

    def counts():
        cursor.execute("SELECT relname, seq_tup_read + coalesce(idx_tup_fetch, 0) FROM pg_stat_xact_user_tables")
        return {table: count for table, count in cursor.fetchall() if table in FILLED}

    with tenant_scope(tenant.pk), connection.cursor() as cursor:
        for plan in ("seqscan", "hashjoin", "mergejoin"):
            cursor.execute(f"SET LOCAL enable_{plan} = off")
        before = counts()
        read()
        return {table: count - before[table] for table, count in counts().items() if count - before[table] > 300}


def page(user, path):
    request = RequestFactory().get(path)
    request.user, request.session, request.resolver_match = user, {}, resolve(request.path)
    assert inspect.unwrap(request.resolver_match.func)(request, **request.resolver_match.kwargs).status_code == 200


def test_reads_touch_no_rows_of_thousands_of_dormant_and_retired_agents(database, api, tenant, user, agent):
    ask(api(agent))
    write_board(agent, tasks=[{"key": "a", "title": "Shard"}])
    AgentFactory(owner=UserFactory(tenant=tenant))
    database.execute(OLD_AGENTS, {"model": agent.pk})
    database.execute(f"VACUUM ANALYZE {', '.join(FILLED)}")

    reads = {
        **{
            path: partial(page, user, path)
            for path in ("/", "/fleet", "/bridge", "/channels", "/agents/mira", "/search?q=shard")
        },
        "a user's roster": lambda: roster(user, RosterQuery(dormant=False)),
        "an agent's roster": lambda: roster(agent, RosterQuery(dormant=False)),
        "search": lambda: search(agent, Search(query="shard", dormant=False), []),
        "board": lambda: board(user, access_agent(user, "mira"), grammar()),
        "sweep": lambda: mark_dormant_agents(tenant.pk),
    }
    assert {name: found for name, read in reads.items() if (found := rows_read(tenant, read))} == {}
    assert rows_read(tenant, lambda: roster(user, RosterQuery(limit=5000)))["accounts_account"] >= 1000
