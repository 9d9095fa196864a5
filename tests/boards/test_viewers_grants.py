"""What a forge said reaches a viewer only by that viewer's own grant, whoever else holds one."""

import pytest

from tests.factories import AgentFactory, ChannelFactory, UserFactory, write_board
from tests.forge.factories import grant, issue, pull_request, subscribe

FROM_THE_FORGE = ["Hush", "awaiting_review", "acme/api#8", "acme/api#9"]


@pytest.fixture
def bob(tenant, user, agent):
    """A user who sees @mira. Only she holds a grant."""
    bob = UserFactory(tenant=tenant, handle="bob")
    bob.agent = AgentFactory(owner=bob)
    ChannelFactory(creator=user, members=[agent, bob, bob.agent])
    subscribe(tenant, "acme/api")
    grant(agent)
    issue(tenant, "acme/api#1", title="Hush")
    pull_request(tenant, title="Hush")
    pull_request(tenant, "acme/api#8", gate="draft", title="Hush", owner=agent)
    pull_request(tenant, "acme/api#9", gate="draft", base_branch="change-7")
    task = {"key": "a", "title": "Locks", "primary_ref": "acme/api#1", "refs": ["acme/api#7"]}
    write_board(agent, tasks=[task], focus="a")
    return bob


def test_no_page_route_or_tool_shows_it_by_the_agents_grant(api, tools, visitor, user, bob):
    def read_by(person, its_agent):
        rest, pages, mcp = api(person), visitor(person), tools(its_agent)
        texts = [rest.get(path) for path in ("boards/mira", "boards", "inbox", "pull-requests", "issues")]
        texts += [pages.get(path).text for path in ("/", "/fleet", "/agents/mira", "/bridge", "/bridge/issues")]
        texts += [pages.get("/search", q=query).text for query in ("hus", "#7")]
        texts += [mcp.call("compass_boards"), mcp.call("compass_roster", scope="all")]
        entry = rest.get("roster", agent="mira", scope="subtree")["results"][0]
        return (
            [fact for fact in FROM_THE_FORGE if fact in str(texts)],
            entry["board"]["waiting_on_operator"],
            len(rest.get("boards", waiting_on="operator")["results"]),
            len(rest.get("boards", waiting_on="operator", state="active")["results"]),
        )

    sibling = AgentFactory(owner=user)
    assert read_by(bob, bob.agent) == read_by(user, sibling) == ([], 0, 0, 0)
    grant(bob)
    assert read_by(bob, bob.agent) == (FROM_THE_FORGE, 1, 1, 1)


def test_an_owner_without_the_grant_still_learns_that_a_pull_request_waits(api, user, bob):
    (item,) = api(user).get("inbox")["results"]
    assert (item["ref"], item["title"]) == ("acme/api#7", "A pull request that you have no grant on")


def test_a_teammate_gets_it_neither_in_the_team_tab_nor_from_the_owners_reply(api, user, bob):
    grant(user)
    owner, teammate = api(user), api(bob)
    owner.put("me/teammates", {"users": ["bob"]})
    (item,) = owner.get("inbox")["results"]
    owner.post("inbox/reply", {"id": item["id"], "text": "Split it"})
    assert teammate.get("inbox", scope="team")["results"] == []
    assert teammate.get("channels/mira/messages")["results"][0]["text"] == "> review: acme/api#7\n\nSplit it"
    grant(bob)
    assert [each["title"] for each in teammate.get("inbox", scope="team")["results"]] == ["Hush"]


def test_a_rename_is_not_given_away(api, tenant, agent, bob):
    pull_request(tenant, "acme/hush#7", repo_id="acme/api")
    assert api(bob).get("boards", ref="acme/hush#7")["results"] == []
    assert api(agent).get("boards", ref="acme/hush#7")["results"] != []


def test_a_board_says_whose_grant_is_missing(visitor, tenant_admin, bob):
    assert "You have no grant on acme/api" in visitor(bob).get("/agents/mira").text
    write_board(AgentFactory(owner=tenant_admin, handle="own"), halt={"kind": "blocked", "ref": "acme/api#7"})
    page = visitor(tenant_admin).get("/agents/own").text
    assert "@own has no grant on acme/api" in page
    assert "/settings/repositories?account=root&amp;scope=acme%2Fapi" in page
    grant(tenant_admin)
    assert "no grant" not in visitor(tenant_admin).get("/agents/own").text


def test_only_the_owner_is_called_you_and_a_done_task_waits_on_nobody(api, tools, visitor, user, agent, bob):
    tasks = [{"key": "a", "waiting": [{"on": "operator"}]}]
    tasks += [{"key": "b", "title": "B", "state": "done", "waiting": [{"on": "external", "what": "Long over"}]}]
    write_board(agent, tasks=tasks, halt={"kind": "awaiting_user"})
    for person, called in [(user, "you"), (bob, "@ada")]:
        board, fleet = (visitor(person).get(path).text for path in ("/agents/mira", "/fleet"))
        assert f">waiting on {called}<" in board
        assert f">awaiting {called}<" in board
        assert f">awaiting {called}<" in fleet
        assert "Long over" not in board
    assert "on you" not in board
    assert "Long over" not in tools(bob.agent).call("compass_boards", agents=["mira"])
    api(user).put("me/teammates", {"users": ["bob"]})
    assert "Stopped for @ada" in [item["title"] for item in api(bob).get("inbox", scope="team")["results"]]
