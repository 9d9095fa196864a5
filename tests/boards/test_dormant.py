from datetime import timedelta

import pytest
from django.utils import timezone

from boards.tasks import mark_dormant_agents
from tests.asks.samples import ask
from tests.factories import AgentFactory, write_board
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
